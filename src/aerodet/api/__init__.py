"""The Python API. The command line is a thin layer over it."""

import aerodet.platform  # noqa: F401 (it must silence MLflow and Ray before any module here imports them)
