"""Which prediction answers for which object, and what its error costs."""
