"""Kubeflow pipelines. `python -m pipelines` compiles each into the YAML beside it."""
