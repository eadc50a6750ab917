"""Decides when a training doubles its network's width.

Early on, a narrow network learns nearly as much from a pixel as a wide one, and gets through many more of them.
"""

from collections.abc import Sequence

import numpy as np

from aerodet.config.plan import Plan
from aerodet.config.schema import Budget, DetectorConfig
from aerodet.errors import UserError
from aerodet.nn.cost import Cost
from aerodet.nn.growth import can_halve, halved

HALF_WIDTH_SPEED = 2.5
"""It has a quarter of the arithmetic, but half of the memory traffic."""
ENOUGH_PIXELS_A_GFLOP = 5e7
"""A network whose budget holds fewer is too large for it."""
LEAST_GFLOPS = 8
"""Anything smaller learns too little from each pixel to gain by its speed."""
LATE_SHARES = (0.6, 0.8)


def chosen_growth(config: DetectorConfig, cost: Cost, pixels: float, like: Plan | None) -> tuple[float, ...]:
    """The shares of the budget at which the width doubles. `pixels` is what the time would hold at full width."""
    if "growth" in config.train.model_fields_set:
        if _halvings(config, wanted := len(config.train.growth)) < wanted:
            raise UserError(
                f"{config.name} cannot follow train.growth, which starts at width {halved(config, wanted).width:g}. "
                "That takes random weights, and channel counts that halve to multiples of 8."
            )
        return config.train.growth
    if like:
        shares = like.detector.train.growth
    else:
        shares, gflops = (), cost.gflops
        for share in reversed(LATE_SHARES):
            if 0 < pixels < ENOUGH_PIXELS_A_GFLOP * gflops and gflops / 4 >= LEAST_GFLOPS:
                shares, pixels, gflops = (share, *shares), pixels * HALF_WIDTH_SPEED, gflops / 4
    return shares[len(shares) - _halvings(config, len(shares)) :]


def speed_up(growth: Sequence[float]) -> float:
    """How many times the pixels a budget in minutes holds."""
    return float(_pixels_by_width(growth).sum())


def in_steps(plan: Plan, steps: int) -> Plan:
    """With a budget of so many steps. Those at a narrow width are a larger share of them than of the time."""
    train = plan.detector.train
    if plan.budget.minutes:
        passed = _pixels_by_width(train.growth).cumsum() / speed_up(train.growth)
        train = train.model_copy(update={"growth": tuple(passed[:-1].round(3).tolist())})
    detector = plan.detector.model_copy(update={"train": train})
    return plan.model_copy(update={"detector": detector, "budget": Budget(steps=steps), "steps": steps})


def _pixels_by_width(growth: Sequence[float]) -> np.ndarray:
    return np.diff([0, *growth, 1]) * HALF_WIDTH_SPEED ** np.arange(len(growth), -1, -1)


def _halvings(config: DetectorConfig, wanted: int) -> int:
    """As many of those as the network allows."""
    if config.train.init:
        return 0
    return next((times for times in range(wanted) if not can_halve(halved(config, times))), wanted)
