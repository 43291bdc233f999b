"""Keeping activations at a steady scale."""

import autograd
from autograd import Scalar, Value
from nn.module import Module
from nn.samples import Sample, inputs_of, whole_number


class LayerNorm(Module):
    """Shifts and scales a sample to mean 0 and variance 1, then by a learned `weight` and `bias`."""

    def __init__(self, size: int, eps: float = 1e-5, elementwise_affine: bool = True, bias: bool = True) -> None:
        if whole_number("size", size) == 1:
            raise ValueError("LayerNorm(1) would give its bias whatever the input, since one number is its own mean")
        self.weight: list[Scalar] = [Value(1.0) if elementwise_affine else 1.0 for _ in range(size)]
        self.bias: list[Scalar] = [Value(0.0) if elementwise_affine and bias else 0.0 for _ in range(size)]
        self.eps = eps

    def forward(self, x: Sample) -> list[Value]:
        """The normalised sample."""
        inputs = inputs_of(self, x, len(self.weight))
        centre = autograd.mean(inputs)
        offsets = [number - centre for number in inputs]
        scale = 1 / autograd.sqrt(autograd.dot(offsets, offsets) / len(offsets) + self.eps)
        return [offset * scale * w + b for offset, w, b in zip(offsets, self.weight, self.bias, strict=True)]

    def __repr__(self) -> str:
        return f"LayerNorm({len(self.weight)})"
