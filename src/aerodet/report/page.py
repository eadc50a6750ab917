"""Fills the report's template."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from aerodet.data.summary import Summary
from aerodet.evaluation.curves import Curve
from aerodet.evaluation.duel import Duel
from aerodet.report import findings, pictures
from aerodet.report.entrant import Entrant
from aerodet.report.templates import TEMPLATES

MOST_CLASSES = 20
"""Charts show the classes with the most objects. Tables show all."""
_RECALLS = np.linspace(0, 1, 101)


class Comparison(NamedTuple):
    challenger: str
    holder: str
    duel: Duel


def render(
    title: str,
    split: str,
    entrants: Sequence[Entrant],
    data: Summary,
    comparison: Comparison | None = None,
    notes: Sequence[str] = (),
) -> str:
    """The entrants were scored on the same images."""
    entrants = sorted(entrants, key=lambda entrant: -entrant.scores[0].ap)
    objects = entrants[0].diagnosis.matching.objects()
    charted = sorted(np.argsort(-objects, kind="stable")[:MOST_CLASSES].tolist())
    return TEMPLATES.get_template("page.html").render(
        title=title,
        split=split,
        notes=notes,
        data=data,
        objects=dict(zip(data.classes, objects.tolist(), strict=True)),
        charted=[data.classes[label] for label in charted],
        entrants=entrants,
        details=[_details(entrant, charted) for entrant in entrants],
        advice=findings.advice(entrants[0]),
        comparison=comparison,
        verdict=comparison and findings.verdict(comparison.duel),
    )


def _details(entrant: Entrant, charted: list[int]) -> dict[str, Any]:
    diagnosis = entrant.diagnosis
    (curves,) = diagnosis.matching.curves([0.5])
    cells = [*charted, len(entrant.classes)]
    return {
        "mean_curve": _points([curve for curve in curves if curve]),
        "curves": [(entrant.classes[label], _points([curve])) for label in charted if (curve := curves[label])],
        "confusion": diagnosis.confusion[np.ix_(cells, cells)].tolist(),
        "errors": findings.errors(diagnosis),
        "worst": pictures.worst_images(entrant),
        "heat": pictures.heat_maps(entrant),
    }


def _points(curves: Sequence[Curve]) -> str:
    """Their mean, as the points of an SVG line in a square of 100."""
    precision = np.mean([curve.at(_RECALLS) for curve in curves], axis=0)
    return " ".join(f"{100 * x:.0f},{100 * (1 - y):.1f}" for x, y in zip(_RECALLS, precision, strict=True))
