"""What a detector file holds. docs/configuration.md describes each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

Recipe = Literal["fast", "paper"]
BoxLoss = Literal["ciou", "diou", "giou", "siou", "eiou", "focal_eiou", "mpdiou"]
Precision = Literal["fp32", "bf16", "fp16"]
Share = Annotated[float, Field(ge=0, le=1)]
Overlap = Annotated[float, Field(gt=0, le=1)]
Side = Annotated[int, Field(ge=64, le=8192, multiple_of=32)]
AnchorSizes = list[Annotated[list[tuple[PositiveFloat, PositiveFloat]], Field(min_length=3, max_length=3)]]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _no_truth_for_a_number(cls, given: Any) -> Any:
        """YAML reads `yes` and `off` as truth values, which would pass for 1 and 0."""
        for key, value in given.items() if isinstance(given, dict) else ():
            if isinstance(value, bool) and key in cls.model_fields and cls.model_fields[key].annotation is not bool:
                raise ValueError(f"{key} takes a number or a word, not {value}")
        return given


class ElanBackbone(Section):
    kind: Literal["elan"]
    siem_after: int = Field(0, ge=0, le=4)
    siem_softmax: Literal["spatial", "channel"] = "spatial"


class PooledBackbone(Section):
    kind: Literal["csp", "mirb"]
    pool: Literal["sppf", "pisppf"] = "sppf"


class PlainBackbone(Section):
    kind: Literal["plain"]
    timm: str | None = Field(None, pattern=r"^[\w.-]+$")


class Neck(Section):
    kind: Literal["pan", "bifpn", "afpn", "gafn", "mirb", "sum"]


class AnchorHead(Section):
    kind: Literal["coupled", "yolox", "pcd"]
    implicit: bool = False
    anchors: AnchorSizes | None = None


class PointHead(Section):
    kind: Literal["points"]


class Loss(Section):
    assign: Literal["all", "ota", "aligned"]
    iou: BoxLoss
    gamma: NonNegativeFloat = 0.5
    cls: NonNegativeFloat
    box: NonNegativeFloat
    obj: NonNegativeFloat = 1.0


class Training(Section):
    """How a detector is trained. The defaults are the fast recipe's; it chooses the zeros for each run."""

    seed: int = Field(0, ge=0, lt=2**63)
    init: str | None = None
    growth: tuple[Share, ...] = Field((), max_length=4)
    norm_bias: float = 0.0
    freeze_norms: Share = 1.0
    batch: PositiveInt = 0
    accumulate: PositiveInt = 1
    crop: Side = 0
    precision: Precision = "fp32"
    compile: bool = False
    cuda_graphs: bool = False

    optimizer: Literal["muon", "sgd"] = "muon"
    lr: PositiveFloat = 0.01
    momentum: float = Field(0.9, gt=0, lt=1)
    weight_decay: NonNegativeFloat = 0.1
    schedule: Literal["linear", "cosine"] = "linear"
    final_lr: Share = 0.01
    warmup_steps: int = Field(20, ge=0)
    average_ramp: NonNegativeFloat = 0.0
    calibration_batches: int = Field(0, ge=0)

    layout: Literal["crop", "mosaic"] = "crop"
    focus: Share = 0.95
    nine_tiles: Share = 0.0
    translate: Share = 0.0
    scale: tuple[PositiveFloat, PositiveFloat] = (0.75, 1.4)
    first_zoom: float = Field(1.0, gt=0, le=1)
    flip: Share = 0.5
    hsv: tuple[Share, Share, Share] = (0.01, 0.3, 0.25)
    mixup: Share = 0.0

    checkpoint_seconds: NonNegativeFloat = 30.0

    @model_validator(mode="after")
    def _values_rise(self) -> Self:
        if self.scale[0] > self.scale[1]:
            raise ValueError("scale is [smallest, largest]")
        if self.cuda_graphs and self.precision == "fp16":
            raise ValueError("cuda_graphs needs the precision bf16 or fp32")
        if list(self.growth) != sorted(self.growth):
            raise ValueError("growth is a rising list of shares of the budget")
        return self


class Paper(Section):
    """The settings under which the detector was published."""

    epochs: PositiveInt
    image_size: Side
    nms_iou: Overlap = 0.6
    train: Training


# Each backbone hands over maps at strides of its own, so each has the necks that can read them.
NECKS = {"elan": ["pan", "bifpn", "afpn", "gafn"], "csp": ["pan"], "mirb": ["mirb"], "plain": ["sum"]}


class DetectorConfig(Section):
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")
    width: float = Field(1.0, gt=0, le=4)
    image_size: Side | None = None
    image_scale: float | None = Field(None, gt=0, le=4)
    backbone: ElanBackbone | PooledBackbone | PlainBackbone = Field(discriminator="kind")
    neck: Neck
    head: AnchorHead | PointHead = Field(discriminator="kind")
    loss: Loss
    nms_iou: Overlap = 0.5
    vote: bool = True
    train: Training = Training()
    paper: Paper | None = None

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        necks = NECKS[self.backbone.kind]
        if self.neck.kind not in necks:
            raise ValueError(f"backbone {self.backbone.kind} takes neck.kind {' or '.join(necks)}")
        if (self.head.kind == "points") != (self.loss.assign == "aligned"):
            raise ValueError("head.kind points and loss.assign aligned work only with each other")
        if isinstance(self.head, AnchorHead) and self.head.anchors and len(self.head.anchors) != len(self.strides):
            raise ValueError(f"head.anchors needs a list for each of the strides {self.strides}")
        return self

    @property
    def strides(self) -> tuple[int, ...]:
        """Of the maps that the head reads, finest first."""
        return {"mirb": (4, 8), "plain": (4, 8, 16)}.get(self.backbone.kind, (8, 16, 32))

    @property
    def side_multiple(self) -> int:
        """What an image is padded to. Scout takes any size, and a coarser step only keeps the shapes few."""
        return 8 if isinstance(self.backbone, PlainBackbone) and not self.backbone.timm else 32


class Budget(Section):
    """How long one detector trains: so many epochs, minutes or steps."""

    epochs: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    steps: PositiveInt | None = None

    @model_validator(mode="after")
    def _one_unit(self) -> Self:
        if sum(amount is not None for _, amount in self) != 1:
            raise ValueError("give either epochs or minutes")
        return self

    def __str__(self) -> str:
        unit, amount = next((unit, amount) for unit, amount in self if amount)
        return f"{amount:,.9g} {unit[:-1] if amount == 1 else unit}"
