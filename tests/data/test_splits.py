from dataclasses import replace
from pathlib import Path

import pytest

from aerodet.data.dataset import Dataset
from aerodet.data.splits import complete_splits
from aerodet.errors import UserError
from tests.helpers import sample_of


def splits_of(names, group_by=None, others=()):
    samples = [replace(sample_of(path=Path(name), split=""), name=name) for name in names]
    data = complete_splits(Dataset("voc", ["a"], [*samples, *others]), group_by)
    assert "one was made" in data.notes[0]
    return {sample.name: sample.split for sample in data.samples}


@pytest.mark.parametrize(
    "name",
    [
        lambda group, frame: f"flight {group}/DJI_{frame * 40:04}.JPG",
        lambda group, frame: f"{group:07}_{frame * 400:05}_d_{frame:07}.jpg",
        lambda group, frame: f"video{group}_frame{frame * 40}_jpg.rf.{frame}a{group}f.jpg",
        lambda group, frame: f"DJI_{50 * group + frame:04}.JPG",
        lambda group, frame: f"DJI_{2024010100 + group}{frame:04}_{frame:04}_D.JPG",
    ],
)
def test_neighbours_stay_together_and_added_data_moves_none(name):
    few, many = (
        splits_of([name(group, frame) for group in range(groups) for frame in range(8)]) for groups in (40, 200)
    )
    assert all(len({many[name(group, frame)] for frame in range(8)}) == 1 for group in range(200))
    assert 0.1 < list(many.values()).count("val") / len(many) < 0.3
    assert few.items() <= many.items()


def test_a_users_pattern():
    names = [f"{frame}-site{site}.jpg" for site in range(20) for frame in range(5)]
    splits = splits_of(names, r"site(\d+)")
    assert all(len({splits[f"{frame}-site{site}.jpg"] for frame in range(5)}) == 1 for site in range(20))
    for pattern, message in [("camera", "does not match"), ("site", "one group")]:
        with pytest.raises(UserError, match=message):
            splits_of(names, pattern)


@pytest.mark.parametrize("count", [2, 3, 12, 60])
def test_even_a_few_images_give_both_splits_and_test_is_left_alone(count):
    splits = splits_of([f"DJI_{n:04}.JPG" for n in range(count)], others=[sample_of(split="test")])
    assert set(splits.values()) == {"train", "val", "test"}
    assert list(splits.values()).count("test") == 1
