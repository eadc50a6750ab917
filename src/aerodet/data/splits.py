"""Makes a val split where there is none, and keeps every image in one split."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from aerodet.data.dataset import SPLITS, UNSPLIT, Dataset, Problem, Sample
from aerodet.errors import UserError

VAL_SHARE = 0.2
RUN = 50
"""So many consecutive numbers count as neighbours."""


def complete_splits(data: Dataset, group_by: str | None = None) -> Dataset:
    """Images in no split are for training. Without a val split, whole groups of those are held out."""
    pool = [sample for sample in data.samples if sample.split in ("train", UNSPLIT)]
    named = [sample for sample in data.samples if sample.split not in ("train", UNSPLIT)]
    splits, notes = ["train"] * len(pool), []
    if making := "val" not in data.splits and len(pool) > 1:
        splits, note = _divide(pool, group_by)
        notes.append(note)
    elif group_by:
        raise UserError("A pattern for groups has no effect here, because no val split has to be made.")
    elif "val" in data.splits and (loose := sum(sample.split == UNSPLIT for sample in pool)):
        notes.append(f"{loose:,} images are in no split, and are used for training.")
    samples = [replace(sample, split=split) for sample, split in zip(pool, splits, strict=True)] + named
    return replace(data, samples=samples, notes=data.notes + notes, made_val=data.made_val or making)


def _divide(pool: Sequence[Sample], group_by: str | None) -> tuple[list[str], str]:
    if group_by:
        rule, groups = f"those with the same match of {group_by!r}", [_match(group_by, each.name) for each in pool]
    else:
        rule, groups = neighbours(pool)
    draws = {group: _draw(group) for group in groups}
    if len(draws) < 2:
        raise UserError(f"A val split cannot be made, because all images fall into one group, {groups[0]!r}.")
    # A group's own draw decides, so added data moves no image, unless a split would be left empty.
    held_out = {group for group, draw in draws.items() if draw < VAL_SHARE}
    unstable = len(held_out) in (0, len(draws))
    if unstable:
        held_out = {min(draws, key=draws.__getitem__)}
    splits = ["val" if group in held_out else "train" for group in groups]
    note = (
        f"The data has no val split, so one was made of {splits.count('val'):,} of its {len(pool):,} training images: "
        f"{len(held_out):,} of {len(draws):,} groups, where a group is {rule}."
    )
    return splits, note + " With so few groups, added data may change the split." * unstable


def neighbours(samples: Sequence[Sample]) -> tuple[str, list[str]]:
    """Each image's group under the coarsest rule that gives more than one, and that rule in words."""
    for rule, group_of in _RULES.items():
        groups = [group_of(PurePosixPath(re.sub(r"\.rf\.[0-9a-f]+", "", sample.name))) for sample in samples]
        if len(set(groups)) > 1:
            return rule, groups
    return "a single image", [sample.digest for sample in samples]


def _sequence(name: PurePosixPath) -> str:
    if len(name.parts) > 1:
        return str(name.parent)
    # The first of several numbers names the sequence. A timestamp counts up to its hour.
    lead = re.match(r"(\D*\d{1,10})\d*\D+\d", name.stem)
    return lead[1] if lead else _run(name, RUN)


def _run(name: PurePosixPath, length: int) -> str:
    last = re.fullmatch(r"(.*?)(\d+)\D*", name.stem, re.DOTALL)
    return f"{name.parent}/{last[1]}{int(last[2]) // length}" if last else str(name.with_suffix(""))


_RULES: dict[str, Callable[[PurePosixPath], str]] = {
    f"a folder, a sequence, or a run of {RUN} numbered files": _sequence,
    f"a run of {RUN} numbered files": lambda name: _run(name, RUN),
    "a run of 5 numbered files": lambda name: _run(name, 5),
}


def _match(pattern: str, name: str) -> str:
    if not (match := re.search(pattern, name)):
        raise UserError(f"The pattern {pattern!r} does not match the image {name}.")
    return "/".join(match.groups("")) or match[0]


def _draw(group: str) -> float:
    return int.from_bytes(hashlib.sha256(group.encode()).digest()[:8]) / 2**64


def without_twins(data: Dataset) -> Dataset:
    """An image that comes twice stays once, in the split that is furthest from training."""
    keepers: dict[str, Sample] = {}
    for sample in sorted(data.samples, key=lambda sample: -SPLITS.index(sample.split)):
        keepers.setdefault(sample.digest, sample)
    samples, problems = [], []
    for sample in data.samples:
        keeper = keepers[sample.digest]
        # Within a split only a file that is listed twice goes: results name images by their files.
        if keeper is sample or (keeper.split == sample.split and keeper.location != sample.location):
            samples.append(sample)
        else:
            message = f"was left out of {sample.split}, because it is the same image as {keeper.name} in {keeper.split}"
            problems.append(Problem.at(sample.location.path, message))
    return replace(data, samples=samples, problems=data.problems + problems)
