"""One plain PyTorch training loop, and the recipe that chooses its settings."""
