"""A training with nothing left to choose. It is made once and stored, so that a resumed run shares it."""

from typing import Any

from aerodet.config.schema import Budget, DetectorConfig, Recipe, Section, Side


class Plan(Section):
    detector: DetectorConfig
    recipe: Recipe
    budget: Budget
    classes: list[str]
    image_size: Side
    large_side: int
    large_scale: float
    """With `image_size`, what the runtime's `Sizing` takes."""
    crops_per_epoch: int
    steps: int
    """That the budget holds; for one in minutes, at the recipe's nominal rate."""
    max_detections: int

    @property
    def crops_per_step(self) -> int:
        return self.detector.train.batch * self.detector.train.accumulate

    def sizing(self) -> dict[str, Any]:
        return self.model_dump(include={"image_size", "large_side", "large_scale"})

    def predictor_settings(self) -> dict[str, Any]:
        """What the runtime's `Predictor` takes beside a network."""
        return {
            "classes": self.classes,
            "sizing": self.sizing(),
            "side_multiple": self.detector.side_multiple,
            "nms_iou": self.detector.nms_iou,
            "vote": self.detector.vote,
            "max_detections": self.max_detections,
        }

    def __str__(self) -> str:
        train = self.detector.train
        size = f"image_size={self.image_size}" if self.large_side else f"image_scale={self.large_scale:g}"
        return (
            f"{self.recipe} recipe for {self.budget}: {size} train.crop={train.crop} "
            f"train.batch={train.batch} train.lr={train.lr:g} train.scale=[{train.scale[0]:g},{train.scale[1]:g}] "
            f"train.first_zoom={train.first_zoom:g} train.precision={train.precision}"
            + (f" train.growth=[{','.join(map(str, train.growth))}]" if train.growth else "")
        )
