"""From what a user calls DATA to a checked data set."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from aerodet.config.data import DEMO, Data, DataSpec, Source
from aerodet.config.documents import parse_yaml
from aerodet.data import archive
from aerodet.data.dataset import Dataset, Problem
from aerodet.data.demo import generate_demo
from aerodet.data.formats import READERS, recognise
from aerodet.data.ingest import ingest
from aerodet.data.prepared import is_prepared, open_prepared
from aerodet.data.relabel import join, relabel
from aerodet.data.splits import complete_splits, without_twins
from aerodet.data.tree import Tree, composed, ending
from aerodet.errors import UserError, nearest

type Download = Callable[[str, Path], Path]
"""Copies what an `s3://` URI names into a folder, and returns the copy."""

DESCRIPTIONS = (".yaml", ".yml")
MOST_NESTING = 4


def locate(data: Data, folder: Path | None = None) -> DataSpec:
    """Check that the local sources are there, and spell them so that any process finds them."""
    spec = DataSpec.of(data)
    sources = []
    for source in spec.sources:
        if source.path != DEMO and not source.remote:
            if "://" in source.path:
                raise UserError(f"{source.path} cannot be read; data is on this machine, or at an s3:// URI.")
            path = Path(os.path.abspath((folder or Path()) / os.path.expanduser(source.path)))  # noqa: PTH100, PTH111
            if not path.exists():
                raise UserError(f"There is no folder or file {path}; give a data set, or 'demo' for generated data.")
            if path.is_file() and not ending([path], *archive.SUFFIXES, *DESCRIPTIONS, ".json"):
                raise UserError(f"{path} is not a folder, a zip or tar archive, a YAML file or COCO JSON.")
            source = source.model_copy(update={"path": str(path)})
        sources.append(source)
    return spec.model_copy(update={"sources": sources})


def recognisable(data: Data) -> DataSpec:
    """As `locate`, and a folder must hold labels in one format."""
    spec = locate(data)
    for source in spec.sources:
        if not source.format and (path := Path(source.path)).is_absolute() and path.is_dir() and not is_prepared(path):
            recognise(Tree(path), source.path)
    return spec


@dataclass(frozen=True)
class Reader:
    scratch: Path
    """Takes what is generated, downloaded or unpacked, so it must last as long as the data is used."""
    cache: Path | None = None
    download: Download | None = None
    only_for: tuple[str, ...] = ()
    """A source that names one of these splits is read without its training images."""

    def read(self, data: Data) -> Dataset:
        """With its problems, fatal ones too."""
        return without_twins(self._joined(locate(data), MOST_NESTING))

    def _joined(self, spec: DataSpec, nesting: int, confined: bool = False) -> Dataset:
        parts = {source.path: self._source(source, nesting, confined) for source in spec.sources}
        renames = {composed(old): new for old, new in spec.classes.items()}
        known = list(dict.fromkeys(name for part in parts.values() for name in part.classes))
        for name in renames if known else ():
            if name not in known:
                raise UserError(f"The data has no class {name!r} to rename; the nearest is {nearest(name, known)!r}.")
        return complete_splits(join({source: relabel(part, renames) for source, part in parts.items()}), spec.group_by)

    def _source(self, source: Source, nesting: int, confined: bool) -> Dataset:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        if source.path == DEMO:
            return generate_demo(folder)
        if confined and not source.remote:
            raise UserError(f"A data file at an s3:// URI cannot name {source.path}, which is on this machine.")
        path = Path(source.path)
        if source.remote:
            if not self.download:
                raise UserError(f"{source.path} cannot be read here; download it first.")
            path = self.download(source.path, folder)
        if ending([path], *DESCRIPTIONS) and (spec := _read_data_file(path, source)):
            if not nesting:
                raise UserError(f"{source.path} names itself as a source, or lies more than {MOST_NESTING} files deep.")
            return self._joined(spec, nesting - 1, source.remote)

        copied = source.remote
        if ending([path], *archive.SUFFIXES) and path.is_file():
            path, copied = archive.unpack(path, folder / "unpacked" / DataSpec.of(path).name, source.path), True
        data = open_prepared(path) if is_prepared(path) else self._files(path, source, copied)
        if not copied:
            return data
        return replace(data, problems=[_as_shown(problem, str(path), source.path) for problem in data.problems])

    def _files(self, path: Path, source: Source, copied: bool) -> Dataset:
        if path.is_dir():
            tree = Tree(path, confined=copied)
        elif copied:
            raise UserError(f"{source.path} is only labels; give the folder that holds the images too.")
        else:
            tree = Tree(path.parents[path.parent.name.lower() == "annotations"], chosen=path)
        format = source.format or recognise(tree, source.path)
        reading = READERS[format].read(tree)
        if any(entry.split in self.only_for for entry in reading.entries):
            reading.forget_training()
        data = ingest(format, reading, self.cache)
        if not data.samples and not any(problem.fatal for problem in data.problems):
            cause = f" ({data.problems[0]})" if data.problems else ""
            raise UserError(f"{source.path} holds no images with {format} labels{cause}.")
        return data


def _read_data_file(path: Path, source: Source) -> DataSpec | None:
    """None for YOLO's data.yaml."""
    document = parse_yaml(path.read_bytes(), source.path)
    if isinstance(document, dict) and "names" in document:
        return None
    if not isinstance(document, dict):
        raise UserError(f"{source.path} should hold the key sources, or names as YOLO's data.yaml does.")
    if source.format:
        raise UserError(f"{source.path} lists its own sources; name their formats there.")
    return locate(DataSpec.of(document, f"The data file {source.path}"), path.parent)


def _as_shown(problem: Problem, copy: str, source: str) -> Problem:
    """Names a file by where the user knows it, and not by its passing copy."""
    texts = {name: getattr(problem, name).replace(copy, source.rstrip("/")) for name in ("file", "message")}
    return problem.model_copy(update=texts)
