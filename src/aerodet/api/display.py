"""What the API shows while it works. All of it goes to standard error."""

from collections.abc import Iterable

import rich.progress
from rich.console import Console

# Without markup, a user's file name is shown as it is.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def warn(sentence: str) -> None:
    console.print(sentence, style="yellow")


def track[T](items: Iterable[T], label: str) -> Iterable[T]:
    return rich.progress.track(items, label, console=console, transient=True) if console.is_terminal else items
