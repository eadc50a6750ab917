"""Scores of predictions against labels, under named protocols."""
