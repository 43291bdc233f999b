"""Models as a user writes them: with lists, loops and `+`, and none of the layers of `nn`."""

from typing import Any

import numpy as np
import words

import autograd
import nn
from autograd import Value


def random_weights(generator: np.random.Generator, *shape: int) -> Any:
    return np.vectorize(Value)(generator.normal(0, 0.1, shape)).tolist()


def convolve(image: Any, filters: Any, biases: Any) -> Any:
    size, planes = len(image[0]) - 2, []
    for kernel, bias in zip(filters, biases, strict=True):
        plane = [[bias] * size for _ in range(size)]
        for y in range(size):
            for x in range(size):
                for channel, weights in zip(image, kernel, strict=True):
                    for i in range(3):
                        for j in range(3):
                            plane[y][x] += weights[i][j] * channel[y + i][x + j]
        planes.append(plane)
    return planes


def pool(plane: Any) -> Any:
    corners = range(0, len(plane) - 1, 2)
    return [
        [autograd.max(plane[y + i][x + j] for i in (0, 1) for j in (0, 1)).relu() for x in corners] for y in corners
    ]


class CNN(nn.Module):
    """Two 3 × 3 convolutions, each with max pooling and a ReLU, and then ten logits."""

    def __init__(self, side: int, channels: int) -> None:
        generator, last = np.random.default_rng(0), ((side - 2) // 2 - 2) // 2
        self.first, self.first_bias = random_weights(generator, channels, 1, 3, 3), random_weights(generator, channels)
        self.second = random_weights(generator, 2 * channels, channels, 3, 3)
        self.second_bias = random_weights(generator, 2 * channels)
        self.head = random_weights(generator, 10, 2 * channels * last**2)

    def forward(self, image: Any) -> Any:
        for filters, biases in (self.first, self.first_bias), (self.second, self.second_bias):
            image = [pool(plane) for plane in convolve(image, filters, biases)]
        features = [x for plane in image for row in plane for x in row]
        return [sum(w * x for w, x in zip(row, features, strict=True)) for row in self.head]


class LSTM(nn.Module):
    """Reads a sequence of vectors, and gives one number."""

    def __init__(self, inputs: int, size: int) -> None:
        generator = np.random.default_rng(0)
        self.gates, self.biases = random_weights(generator, 4, size, inputs + size), random_weights(generator, 4, size)
        self.head = random_weights(generator, size)

    def forward(self, sequence: Any) -> Any:
        h: Any = [0.0] * len(self.head)
        c: Any = [0.0] * len(self.head)
        for x in sequence:
            both = [*x, *h]
            i, f, g, o = (
                [autograd.dot(row, both) + b for row, b in zip(gate, bias, strict=True)]
                for gate, bias in zip(self.gates, self.biases, strict=True)
            )
            c = [f[k].sigmoid() * c[k] + i[k].sigmoid() * g[k].tanh() for k in range(len(c))]
            h = [o[k].sigmoid() * c[k].tanh() for k in range(len(c))]
        return autograd.dot(self.head, h)


class GPT(nn.Module):
    """The two blocks of `demos/words.py`."""

    def __init__(self, width: int, length: int) -> None:
        self.weights = words.new_weights(0, width, length)

    def forward(self, tokens: Any) -> Any:
        return words.gpt(self.weights, tokens)
