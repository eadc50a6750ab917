"""One function for each Kubeflow component. A step that is run again finds its earlier work and goes on from it."""
