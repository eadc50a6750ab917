"""The web console: server-rendered pages over the Python API."""
