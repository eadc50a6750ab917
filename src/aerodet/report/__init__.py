"""One self-contained HTML page that says how good a run's models are, and where they fail."""
