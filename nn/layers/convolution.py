"""Layers for images. An image is nested as [channel][row][column]; with one channel, [row][column] will do."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

import autograd
from autograd import Scalar, Value, dot
from autograd.rules import first_maximum
from nn.layers.weights import Seed, generator_for, uniform_weights
from nn.module import Module
from nn.samples import Sample, flatten, nested, sizes, whole_number

type Size = int | tuple[int, int]
type Image = list[list[list[Scalar]]]

_PADDING_MODES: dict[str, Any] = {"zeros": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


class Conv2d(Module):
    """Slides each filter over the image, and takes its dot product with the patch beneath. As in PyTorch."""

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: Size, stride: Size = 1, padding: Size | str = 0,
        dilation: Size = 1, groups: int = 1, bias: bool = True, padding_mode: str = "zeros", seed: Seed = None,
    ) -> None:  # fmt: skip
        self.kernel_size, self.stride = _pair("kernel_size", kernel_size), _pair("stride", stride)
        self.dilation, self.groups = _pair("dilation", dilation), whole_number("groups", groups)
        if whole_number("in_channels", in_channels) % groups or whole_number("out_channels", out_channels) % groups:
            raise ValueError(f"{groups} groups must divide both {in_channels} and {out_channels} channels")
        if padding_mode not in _PADDING_MODES:
            raise ValueError(f"padding_mode is one of {', '.join(_PADDING_MODES)}, but got {padding_mode!r}")
        if padding == "same" and self.stride != (1, 1):
            raise ValueError("padding='same' needs a stride of 1")
        reach = [(k - 1) * d for k, d in zip(self.kernel_size, self.dilation, strict=True)]
        both = [2 * p for p in _pair("padding", 0 if padding in ("same", "valid") else padding, least=0)]
        self.padding = [(total // 2, total - total // 2) for total in (reach if padding == "same" else both)]
        self.in_channels, self.padding_mode = in_channels, padding_mode

        generator, shape = generator_for(seed), (in_channels // groups, *self.kernel_size)
        self.weight = uniform_weights(generator, int(np.prod(shape)), out_channels, *shape)
        self.bias = uniform_weights(generator, int(np.prod(shape)), out_channels) if bias else None

    def forward(self, x: Sample) -> Image:
        """One map for each filter."""
        image = _channels(self, x)
        if len(image) != self.in_channels:
            raise ValueError(f"{self!r} takes {self.in_channels} channels, but got an image of shape {sizes(image)}")
        image = [_padded(channel, self.padding, _PADDING_MODES[self.padding_mode]) for channel in image]
        rows, columns = _windows(self, image, self.kernel_size, self.stride, self.dilation)
        inputs, outputs = len(image) // self.groups, len(self.weight) // self.groups
        maps = []
        for group in range(self.groups):
            channels = image[group * inputs : (group + 1) * inputs]
            patches = [
                [[c[i][j] for c in channels for i in down for j in across] for across in columns] for down in rows
            ]
            maps += [self._filtered(k, patches) for k in range(group * outputs, (group + 1) * outputs)]
        return maps

    def _filtered(self, k: int, patches: Image) -> list[list[Scalar]]:
        kernel = flatten(self.weight[k])
        if self.bias is None:
            return [[dot(kernel, patch) for patch in row] for row in patches]
        return [[dot(kernel, patch) + self.bias[k] for patch in row] for row in patches]

    def __repr__(self) -> str:
        return f"Conv2d({self.in_channels} -> {len(self.weight)}, {self.kernel_size[0]}x{self.kernel_size[1]})"


class _Pool(Module):
    def __init__(self, kernel_size: Size, stride: Size | None, padding: Size, dilation: Size, ceil_mode: bool) -> None:
        self.kernel_size, self.padding = _pair("kernel_size", kernel_size), _pair("padding", padding, least=0)
        self.stride = self.kernel_size if stride is None else _pair("stride", stride)
        self.dilation, self.ceil_mode = _pair("dilation", dilation), ceil_mode
        if any(2 * p > k for p, k in zip(self.padding, self.kernel_size, strict=True)):
            raise ValueError(f"padding must be at most half of kernel_size, but they are {padding} and {kernel_size}")

    def forward(self, x: Sample) -> Image:
        """One number for each window of each channel."""
        image = _channels(self, x)
        rows, columns = _windows(
            self, image, self.kernel_size, self.stride, self.dilation, self.padding, self.ceil_mode
        )
        return [[[self._pooled(channel, down, across) for across in columns] for down in rows] for channel in image]

    def _pooled(self, channel: list[list[Scalar]], down: range, across: range) -> Scalar:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.kernel_size[0]}x{self.kernel_size[1]})"


class MaxPool2d(_Pool):
    """The greatest number in each window. As in PyTorch, the first of a tie gets all of the gradient."""

    def __init__(
        self, kernel_size: Size, stride: Size | None = None, padding: Size = 0, dilation: Size = 1, *,
        ceil_mode: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(kernel_size, stride, padding, dilation, ceil_mode)

    def _pooled(self, channel: list[list[Scalar]], down: range, across: range) -> Scalar:
        numbers = list(_within(channel, down, across))
        return reduce(first_maximum, numbers) if numbers else -np.inf  # a dilated window can miss the image


class AvgPool2d(_Pool):
    """The mean of each window. As in PyTorch."""

    def __init__(
        self, kernel_size: Size, stride: Size | None = None, padding: Size = 0, ceil_mode: bool = False,
        count_include_pad: bool = True, divisor_override: int | None = None,
    ) -> None:  # fmt: skip
        super().__init__(kernel_size, stride, padding, 1, ceil_mode)
        self.count_include_pad, self.divisor_override = count_include_pad, divisor_override

    def _pooled(self, channel: list[list[Scalar]], down: range, across: range) -> Value:
        numbers = list(_within(channel, down, across))
        height = min(down.stop, len(channel) + self.padding[0]) - down.start
        width = min(across.stop, len(channel[0]) + self.padding[1]) - across.start
        return autograd.sum(numbers) / (
            self.divisor_override or (height * width if self.count_include_pad else len(numbers))
        )


def _within(channel: list[list[Scalar]], down: range, across: range) -> Iterator[Scalar]:
    return (channel[i][j] for i in down if 0 <= i < len(channel) for j in across if 0 <= j < len(channel[0]))


def _windows(
    module: Module,
    image: Image,
    kernel: Any,
    stride: Any,
    dilation: Any,
    padding: Any = (0, 0),
    ceil_mode: bool = False,
) -> list[list[range]]:
    """For the rows and then the columns: those that each window covers."""
    found = []
    for size, k, step, gap, pad in zip(sizes(image)[1:], kernel, stride, dilation, padding, strict=True):
        reach = (k - 1) * gap + 1
        last = min(size + pad - reach + (step - 1) * ceil_mode, size - 1)
        found.append([range(start, start + reach, gap) for start in range(-pad, last + 1, step)])
    if not all(found):
        raise ValueError(f"{module!r} has a larger window than its image, of shape {sizes(image)}")
    return found


def _channels(module: Module, x: Sample) -> Image:
    image = nested(x)
    if len(sizes(image)) not in (2, 3):
        raise ValueError(
            f"{module!r} takes one image of shape (channels, height, width), but got {sizes(image)}. "
            "Reshape a flat row, as in X.reshape(-1, 1, 28, 28)."
        )
    image = [image] if len(sizes(image)) == 2 else image
    if len({len(channel) for channel in image}) > 1 or len({len(row) for channel in image for row in channel}) > 1:
        raise ValueError(f"{module!r} takes an image whose channels and rows are all of one size")
    return image


def _padded(channel: list[list[Scalar]], padding: Any, mode: Any) -> Any:
    numbers = [0.0, *flatten(channel)]
    places = np.pad(1 + np.arange(len(numbers) - 1).reshape(len(channel), -1), padding, mode)
    return [[numbers[place] for place in row] for row in places.tolist()]


def _pair(name: str, size: Any, least: int = 1) -> tuple[int, int]:
    height, width = size if isinstance(size, (tuple, list)) and len(size) == 2 else (size, size)
    return whole_number(name, height, least), whole_number(name, width, least)
