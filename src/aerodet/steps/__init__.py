"""One function for each Kubeflow component. A step that is run again finds its earlier work and goes on from it."""

import aerodet.platform  # noqa: F401 (it must silence MLflow and Ray before any module here imports them)
