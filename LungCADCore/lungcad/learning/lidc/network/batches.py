"""The views of each training step, made on all spare cores while the network learns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from joblib import cpu_count
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader, Dataset

from lungcad.learning.lidc.network.decoys import Decoy
from lungcad.learning.lidc.network.examples import Examples
from lungcad.learning.lidc.network.scenes import Background

Item = TypeVar("Item")
Result = TypeVar("Result")
NODULES, EMPTY, DECOYS = 40, 6, 18
"""How many of a step's 64 views show a nodule, a random place without one, and a decoy. They come in this order."""


class Batch(NamedTuple):
    """Stacked `Example`s. Only the views of nodules have an outline."""

    channels: torch.Tensor
    inside: torch.Tensor
    scored: torch.Tensor
    present: torch.Tensor
    decoys: torch.Tensor
    """The numbers of the decoys that the last views show."""


@dataclass(frozen=True)
class Batches:
    """What one stage of the training learns from."""

    examples: Examples
    decoys: Sequence[tuple[Background, Decoy]]

    def make(self, order: tuple[np.random.Generator, np.ndarray]) -> Batch:
        """One step's views. `order` holds the step's own random generator, and the numbers of the decoys to show."""
        rng, chosen = order
        channels, inside, scored, present = zip(*(self.examples.nodule(rng) for _ in range(NODULES)), strict=True)
        empty = [self.examples.no_nodule(rng) for _ in range(EMPTY)]
        empty += [decoy.channels(background, rng) for background, decoy in (self.decoys[at] for at in chosen)]
        parts: list[Any] = [[*channels, *empty], inside, scored, [*present, *[0.0] * len(empty)]]
        halved = [torch.from_numpy(np.stack(part)).half() for part in parts]  # less to pass between processes
        return Batch._make([*halved, torch.from_numpy(chosen)])


def on_spare_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `work(item)` for each item in order. Other processes, which share the data, work a few items ahead."""
    workers = cpu_count() - 1
    with threadpool_limits(1):
        yield from DataLoader(_Work(work), None, sampler=items, num_workers=workers, collate_fn=_as_it_is)


@dataclass(frozen=True)
class _Work(Dataset[Any]):
    work: Callable[[Any], Any]

    def __getitem__(self, item: Any) -> Any:
        return self.work(item)


def _as_it_is(result: Any) -> Any:
    """Keeps the `DataLoader` from converting a result to tensors."""
    return result
