"""Cuts each step's batches ahead of the training: in a thread for a CPU, and in several processes for a GPU."""

import math
import mmap
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, cycle, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from aerodet.data.batch import Batch
from aerodet.data.sampler import Sampler
from aerodet.forks import forked

MOST_HELPERS = 14
FEWEST_BOXES = 64


class Order(NamedTuple):
    numbers: Sequence[Sequence[int]]
    """Of the crops in each of a step's batches."""
    progress: float


def feed(sampler: Sampler, orders: Iterator[Order], device: torch.device) -> Generator[list[Batch]]:
    if device.type == "cuda":
        return from_helpers(sampler, orders, device, min(max(1, torch.get_num_threads() - 1), MOST_HELPERS))
    return _ahead(lambda order: _cut(sampler, order), orders, 1)


def _cut(sampler: Sampler, order: Order) -> list[Batch]:
    return [sampler.batch(numbers, order.progress) for numbers in order.numbers]


def _ahead(cut: Callable[[Any], list[Batch]], orders: Iterable[Any], depth: int) -> Generator[list[Batch]]:
    """An order starts only when the one `depth` before it is finished."""
    with ThreadPoolExecutor(depth) as pool:
        started = (pool.submit(cut, order) for order in orders)
        waiting = deque(islice(started, depth))
        while waiting:
            batches = waiting.popleft().result()
            waiting.extend(islice(started, 1))
            yield batches


def from_helpers(sampler: Sampler, orders: Iterator[Order], device: torch.device, count: int) -> Generator[list[Batch]]:
    """Pinned batches, with their boxes padded to a power of two, so that a run has few shapes.

    The pixels come back through slots that are mapped once. PyTorch's loader maps new memory for every batch, and pins
    them all in one thread, which cannot keep up with a small network.
    """
    first = next(orders)
    crops, depth = (len(first.numbers), len(first.numbers[0]), sampler.settings.crop, sampler.settings.crop), count + 2
    pixels, ignored = _shared(depth, *crops, 3), _shared(depth, *crops)

    def staged(array: np.ndarray) -> Tensor:
        tensor = torch.empty_like(torch.from_numpy(array), pin_memory=device.type == "cuda")
        tensor.numpy()[:] = array  # PyTorch's copy would wake a thread for every core
        return tensor

    def fetch(task: tuple[int, Order]) -> list[Batch]:
        slot, marks = task[0], fill(*task).result()
        with torch.cuda.device(device if device.type == "cuda" else -1):
            return [Batch(*map(staged, (pixels[slot, n], *each, ignored[slot, n]))) for n, each in enumerate(marks)]

    with forked(count, partial(_fill, sampler, pixels, ignored)) as fill:
        yield from _ahead(fetch, zip(cycle(range(depth)), chain([first], orders)), depth)


def _shared(*shape: int) -> np.ndarray:
    """Bytes that forked processes share. A container's limit on /dev/shm does not apply to them."""
    return np.ndarray(shape, np.uint8, mmap.mmap(-1, math.prod(shape)))


def _fill(
    sampler: Sampler, pixels: np.ndarray, ignored: np.ndarray, slot: int, order: Order
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Write the pixels and masks into the slot, and return the boxes and labels."""
    batches, marks = _cut(sampler, order), []
    most = max(FEWEST_BOXES, *(batch.labels.shape[1] for batch in batches))
    for n, batch in enumerate(batches):
        pixels[slot, n], ignored[slot, n] = batch.pixels.numpy(), batch.ignored.numpy()
        padding = [(0, 0), (0, 2 ** (most - 1).bit_length() - batch.labels.shape[1])]
        boxes = np.pad(batch.boxes.numpy(), [*padding, (0, 0)], "edge")
        marks.append((boxes, np.pad(batch.labels.numpy(), padding, constant_values=-1)))
    return marks
