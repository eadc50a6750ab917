"""The web console: server-rendered pages over the Python API."""

import aerodet.platform  # noqa: F401 (it must silence MLflow and Ray before any module here imports them)
