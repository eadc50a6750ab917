"""Finds the YAML files that operators edit: inside the wheel, or live in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "packaged" if (_PACKAGE / "packaged").is_dir() else _PACKAGE.parents[1]

MODELS = _ROOT / "models"
PIPELINES = _ROOT / "pipelines"
SPACES = _ROOT / "tune_spaces"
STUDIES = SPACES / "studies"


def names_in(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))
