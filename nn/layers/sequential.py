"""Modules one after another."""

from collections.abc import Callable, Iterator
from typing import Any

import autograd
from nn.module import Module, refuse_class
from nn.samples import each


class Sequential(Module):
    """Modules or functions, each fed the last one's output. An op such as `autograd.tanh` acts on each number."""

    def __init__(self, *stages: Callable[[Any], Any]) -> None:
        for place, stage in enumerate(stages):
            if not callable(stage):
                raise TypeError(f"Sequential takes modules or functions one by one, but got {type(stage).__name__}")
            refuse_class(f"stage {place}", stage)
            setattr(self, str(place), stage)  # so that the parameters are named as in PyTorch

    def __iter__(self) -> Iterator[Any]:
        return (stage for name, stage in vars(self).items() if name.isdigit())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, place: int) -> Any:
        return [*self][place]

    def forward(self, x: Any) -> Any:
        """The last stage's output."""
        for stage in self:
            x = each(stage, x) if hasattr(stage, "partials") or stage is autograd.leaky_relu else stage(x)
        return x
