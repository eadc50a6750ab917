"""Kubeflow components. Each is typed inputs and one call into `aerodet.steps`, which the image has installed."""

IMAGE = "aerodet:0.1.0"
