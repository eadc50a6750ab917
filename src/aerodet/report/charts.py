"""The geometry of a chart. The macros in charts.html draw it as SVG."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

WIDTH, HEIGHT = 480, 240
MOST_POINTS = 300

Point = tuple[float, float]


class LineChart(NamedTuple):
    """In the drawing's units, with y downwards."""

    lines: dict[Any, list[Point]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    x_title: str
    y_title: str

    @classmethod
    def of(cls, lines: Mapping[Any, Sequence[Point]], x_title: str, y_title: str) -> Self:
        """Both axes start at 0."""
        lines = {name: _thinned([p for p in line if math.isfinite(p[1])]) for name, line in lines.items()}
        xs, ys = (_ticks(max((p[axis] for line in lines.values() for p in line), default=1)) for axis in (0, 1))

        def placed(x: float, y: float) -> Point:
            return round(WIDTH * x / xs[-1], 1), round(HEIGHT * (1 - y / ys[-1]), 1)

        return cls(
            {name: [placed(*point) for point in line] for name, line in lines.items() if line},
            [(placed(x, 0)[0], f"{x:g}") for x in xs],
            [(placed(0, y)[1], f"{y:g}") for y in ys],
            x_title,
            y_title,
        )


def _thinned(points: list[Point]) -> list[Point]:
    return points[:: -max(1, len(points) // MOST_POINTS)][::-1]  # from the end, so that the newest stays


def _ticks(highest: float) -> list[float]:
    highest = highest if highest > 0 else 1
    unit = 10 ** math.floor(math.log10(highest / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if highest <= 6 * unit * factor)
    return [step * number for number in range(math.ceil(highest / step) + 1)]
