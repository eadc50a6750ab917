"""The networks: one file a family, over shared layers. Notation and sources are in docs/detectors.md."""
