from pathlib import Path

import numpy as np
import pytest

from aerodet.evaluation.diagnosis import Diagnosis, Outcome, best_confidence
from aerodet.evaluation.duel import duel
from aerodet.evaluation.matching import Matching
from tests.helpers import detections_of, sample_of


def square(x):
    return x, 0, x + 10, 10


def test_each_kind_of_error():
    sample = sample_of([square(0), square(100), square(200), square(300)], [0, 0, 1, 1])
    found = detections_of(
        [square(0), square(1), square(100), square(206), square(900), square(300)],
        [0.9, 0.8, 0.7, 0.6, 0.5, 0.1],
        [0, 0, 1, 1, 1, 1],
    )
    diagnosis = Diagnosis.of(Matching([sample], [found], 2), confidence=0.3)
    assert diagnosis.outcomes.tolist() == [*list(Outcome)[1:], Outcome.NOT_COUNTED]
    assert (diagnosis.missed.tolist(), diagnosis.unseen.tolist()) == ([0, 1, 1, 1], [0, 0, 0, 1])
    assert diagnosis.confusion.tolist() == [[1, 1, 0], [0, 0, 2], [1, 2, 0]]
    assert (diagnosis.precision, diagnosis.recall, diagnosis.errors_by_image().tolist()) == (1 / 5, 1 / 4, [7])


def test_the_best_confidence_keeps_the_hits_and_drops_the_false_alarms():
    sample = sample_of([square(0), square(100)])
    found = detections_of([square(0), square(100), square(500)], [0.9, 0.4005, 0.3])
    assert best_confidence(Matching([sample], [found], 1)) == 0.4
    assert best_confidence(Matching([sample], [found[2:]], 1)) == 0.25


def test_the_interval_tells_a_real_lead_from_luck():
    samples = [sample_of([square(0)], path=Path(f"flight{n // 2}_{n}.jpg")) for n in range(40)]

    def finding(images):
        return [detections_of([square(0)] * (n in images)) for n in range(40)]

    real, luck = (duel(samples, finding(range(20)), finding(other), 1) for other in (range(4), range(21, 40)))
    assert real.groups == 20
    assert 0 < real.low < real.challenger - real.holder < real.high
    assert luck.low < 0 < luck.challenger - luck.holder < luck.high
    same = duel(samples, finding(range(9)), finding(range(9)), 1)
    assert np.array([same.low, same.high]) == pytest.approx(0)
