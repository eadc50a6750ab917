"""A training with nothing left to choose. It is made once and stored, so that a resumed run shares it."""

from aerodet.config.schema import Budget, DetectorConfig, Recipe, Section, Side


class Plan(Section):
    detector: DetectorConfig
    recipe: Recipe
    budget: Budget
    classes: list[str]
    image_size: Side
    crops_per_epoch: int
    max_detections: int

    @property
    def crops_per_step(self) -> int:
        return self.detector.train.batch * self.detector.train.accumulate

    def predictor_settings(self) -> dict:
        """What the runtime's `Predictor` takes beside a network."""
        return {
            "classes": self.classes,
            "image_size": self.image_size,
            "nms_iou": self.detector.nms_iou,
            "max_detections": self.max_detections,
        }

    def __str__(self) -> str:
        train = self.detector.train
        return (
            f"{self.recipe} recipe for {self.budget}: image_size={self.image_size} train.crop={train.crop} "
            f"train.batch={train.batch} train.lr={train.lr:g} train.scale=[{train.scale[0]:g},{train.scale[1]:g}] "
            f"train.precision={train.precision}"
        )
