"""The `aerodet` command."""

import signal
import sys

from aerodet.cli import cluster, data, models, runs, scoring, servers, training
from aerodet.cli.app import app
from aerodet.errors import AerodetError, UserError

__all__ = ["cluster", "data", "main", "models", "runs", "scoring", "servers", "training"]


def main() -> None:
    # A polite request to end is handled as Ctrl-C is, so that a run is stopped and recorded.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="aerodet")
    except AerodetError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except OSError as error:
        if error.filename is None:
            raise
        print(f"{error.filename} cannot be used ({error.strerror}).", file=sys.stderr)
        sys.exit(2)
