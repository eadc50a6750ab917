"""Replays a training step as CUDA graphs. Launched one by one from Python, its kernels leave a GPU mostly idle."""

import gc
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from itertools import chain

import torch
from torch import Tensor

from aerodet.data.batch import Batch
from aerodet.training.team import Team

type Step = Callable[[Sequence[Batch]], dict[str, Tensor]]


class Replayer:
    """Whatever changes between steps must be in a tensor that stays in place, or be part of the `variant`."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self._pool = torch.cuda.graph_pool_handle()  # steps run in turn, so their recordings share their memory
        self._recordings: dict[Hashable, _Recording | None] = {}
        self._previous = torch.cuda.Event()

    def run(self, step: Step, batches: Sequence[Batch], variant: Hashable) -> dict[str, Tensor]:
        key = variant, *(batch.boxes.shape for batch in batches)
        if key not in self._recordings:
            self._recordings[key] = None  # cuDNN and the compiler choose their kernels in a plain run
            return step(batches)
        recording = self._recordings[key] or _Recording(step, batches, self.team, self._pool)
        self._recordings[key] = recording
        terms = recording.replay(batches)
        # The host stays one step ahead. Any further, its clock and its wait for data would not be the GPU's.
        self._previous.synchronize()
        self._previous.record()
        return terms


class _Recording:
    """The workers' exchanges stay between the graphs, so each worker can record whenever it meets a new shape."""

    def __init__(self, step: Step, batches: Sequence[Batch], team: Team, pool: "torch.cuda._POOL_HANDLE") -> None:
        self._inputs = [Batch(*(tensor.to(team.device) for tensor in batch)) for batch in batches]
        self._parts: list[Callable[[], object]] = []
        capturing = ExitStack()

        def begin() -> None:
            graph = torch.cuda.CUDAGraph()
            self._parts.append(graph.replay)
            # Other threads pin batches meanwhile.
            capturing.enter_context(torch.cuda.graph(graph, pool, capture_error_mode="thread_local"))

        def interrupt(exchange: Callable[[], object]) -> None:
            capturing.close()
            self._parts.append(exchange)
            begin()

        gc.collect()  # an old graph that is freed in the middle would spoil the capture
        with capturing, team.deferring(interrupt):
            begin()
            self._terms = step(self._inputs)

    def replay(self, batches: Sequence[Batch]) -> dict[str, Tensor]:
        for own, given in zip(chain(*self._inputs), chain(*batches), strict=True):
            own.copy_(given, non_blocking=True)
        for part in self._parts:
            part()
        return {name: term.clone() for name, term in self._terms.items()}
