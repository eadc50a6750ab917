"""What the API shows while it works. All of it goes to standard error."""

from collections.abc import Iterable
from typing import TypeVar

import rich.progress
from rich.console import Console

T = TypeVar("T")

# Without markup, a user's file name is shown as it is.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def warn(sentence: str) -> None:
    console.print(sentence, style="yellow")


def track(items: Iterable[T], label: str) -> Iterable[T]:
    return rich.progress.track(items, label, console=console, transient=True) if console.is_terminal else items
