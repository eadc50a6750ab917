"""From what a user calls DATA to a data set."""

from pathlib import Path

from aerodet.data.dataset import Dataset
from aerodet.data.demo import generate_demo
from aerodet.data.visdrone import find_splits, read_visdrone
from aerodet.errors import UserError

DEMO = "demo"


def locate(data: str | Path, splits: tuple[str, ...] = ()) -> str:
    """Check quickly that DATA is there and has these splits, and spell it so that any process finds it."""
    if data == DEMO:
        return DEMO
    root = Path(data).expanduser().resolve()
    if not root.is_dir():
        raise UserError(f"There is no folder {root}; give a VisDrone folder, or 'demo' for generated data.")
    found = find_splits(root)
    if not found:
        raise UserError(f"{root} is not VisDrone data, whose splits are folders that hold images/ and annotations/.")
    if missing := [split for split in splits if split not in found]:
        raise UserError(f"{root} has no {missing[0]} split, only {' and '.join(found)}.")
    return str(root)


def read_source(data: str | Path, scratch: Path, only: str | None = None) -> Dataset:
    """Read and check DATA, or only one split of it. Generated images are written into `scratch`."""
    source = locate(data, (only,) if only else ())
    if source == DEMO:
        return generate_demo(scratch)
    return read_visdrone({split: path for split, path in find_splits(Path(source)).items() if only in (None, split)})


def default_split(data: str | Path) -> str:
    """The split to score: val, or the only one there is."""
    source = locate(data)
    splits = [] if source == DEMO else list(find_splits(Path(source)))
    return splits[0] if len(splits) == 1 else "val"
