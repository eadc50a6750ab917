"""How a team of workers fits into the cluster."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import ray

from aerodet.errors import UserError

MOST_WORKERS_A_CORE = 4


class Node(NamedTuple):
    cores: float
    gpus: float


class Shape(NamedTuple):
    workers: int
    cores: float
    gpus: float
    """Both for each worker."""
    teams: int
    """That the cluster holds at once."""

    @classmethod
    def fit(cls, workers: int, gpus: float = 0, teams: int = 1, nodes: Sequence[Node] | None = None) -> Self:
        """Up to `teams` teams share out the cluster. 0 workers is one on each GPU, and 0 GPUs is one if there are any.

        Ray would leave a request that it can never meet waiting for ever, so that is refused here.
        """
        nodes = _nodes() if nodes is None else nodes
        if gpus and not any(node.gpus for node in nodes):
            raise UserError("A share of a GPU was asked for, but there is no GPU.")
        gpus = gpus or float(any(node.gpus for node in nodes))
        nodes = [node for node in nodes if node.gpus or not gpus]

        def places(cores: float) -> int:
            by_gpu = (node.gpus * int(1 / gpus) if gpus else float("inf") for node in nodes)
            return sum(int(min(node.cores / cores, most)) for node, most in zip(nodes, by_gpu, strict=True))

        most = places(1 / MOST_WORKERS_A_CORE)
        workers = workers or (most if gpus else 1)
        if not 0 < workers <= most:
            has = f"{sum(node.gpus for node in nodes):g} GPUs" if gpus else f"{sum(n.cores for n in nodes):g} cores"
            raise UserError(f"{workers} workers cannot be placed: there are {has}, which hold {most} at most.")
        teams = max(1, min(teams, (most if gpus else places(1)) // workers))
        # Ray takes whole numbers of cores, or a fraction of one.
        sizes = [*range(int(max(node.cores for node in nodes)), 0, -1), 1 / 2, 1 / MOST_WORKERS_A_CORE]
        return cls(workers, next(cores for cores in sizes if places(cores) >= teams * workers), gpus, teams)

    @property
    def resources(self) -> dict[str, float]:
        return {"CPU": self.cores} | ({"GPU": self.gpus} if self.gpus else {})


def _nodes() -> list[Node]:
    resources = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return [Node(each.get("CPU", 0), each.get("GPU", 0)) for each in resources]
