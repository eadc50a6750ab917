"""From images to boxes, with a model in memory or in a model folder."""
