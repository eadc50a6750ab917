"""Detector files, read into typed objects, and the dotted keys that change them."""
