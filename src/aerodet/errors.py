"""The errors that reach users as a sentence instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class AerodetError(Exception):
    """Work could not be finished. The command line exits with status 1."""


class UserError(AerodetError):
    """Something that the user gave or configured cannot be used. The command line exits with status 2."""


class DamagedError(AerodetError):
    """A stored file is not as it was written."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """The choice that is spelt most like `word`."""
    return get_close_matches(word, list(choices), n=1, cutoff=0)[0]


def check_format(what: str, found: int, supported: int) -> None:
    """Refuse a stored thing that a later release wrote."""
    if found > supported:
        raise UserError(
            f"{what} has format version {found}, but this aerodet reads up to version {supported}: upgrade aerodet."
        )
