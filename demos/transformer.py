"""A small causal transformer, one number at a time, that learns to sort six digits.

It reads the six digits and then the sorted digits so far, and predicts the next sorted digit.
"""

import math
from collections.abc import Sequence

import numpy as np
from common import panels, save

import autograd
import nn
import viz
from autograd import Scalar, Value
from autograd.interop.dtypes import Integers

DIGITS, WIDTH, HEADS = 6, 16, 2
Vector = list[Value]


def add(a: Vector, b: Vector) -> Vector:
    return [x + y for x, y in zip(a, b, strict=True)]


class Attention(nn.Module):
    """Each position asks a question, and takes a blend of the earlier positions whose keys answer it."""

    def __init__(self, seed: np.random.Generator) -> None:
        self.query, self.key, self.value, self.out = (nn.Layer(WIDTH, WIDTH, None, seed=seed) for _ in range(4))

    def forward(self, xs: list[Vector], first: int) -> list[Vector]:
        """The blends for the positions from `first` on."""
        keys, values = [self.key(x) for x in xs], [self.value(x) for x in xs]
        size, blends = WIDTH // HEADS, []
        for now in range(first, len(xs)):
            query, blend = self.query(xs[now]), []
            for start in range(0, WIDTH, size):
                head = slice(start, start + size)
                scores = [autograd.dot(query[head], key[head]) / math.sqrt(size) for key in keys[: now + 1]]
                weights = autograd.softmax(scores)
                columns = zip(*(value[head] for value in values[: now + 1]), strict=True)
                blend += [autograd.dot(weights, column) for column in columns]
            blends.append(self.out(blend))
        return blends


class Transformer(nn.Module):
    def __init__(self, seed: int = 0) -> None:
        generator = np.random.default_rng(seed)
        self.token = nn.Embedding(10, WIDTH, generator)
        self.position = nn.Embedding(2 * DIGITS - 1, WIDTH, generator)
        self.norm1, self.attention = nn.LayerNorm(WIDTH), Attention(generator)
        self.norm2, self.mlp = nn.LayerNorm(WIDTH), nn.MLP(WIDTH, [4 * WIDTH, WIDTH], seed=generator)
        self.head = nn.Layer(WIDTH, 10, None, seed=generator)

    def forward(self, tokens: Sequence[Scalar]) -> list[Vector]:
        """The logits of the next digit, at each position from the last unsorted one."""
        xs = [add(self.token(token), self.position(i)) for i, token in enumerate(tokens)]
        blends = self.attention([self.norm1(x) for x in xs], DIGITS - 1)
        xs = [add(x, blend) for x, blend in zip(xs[DIGITS - 1 :], blends, strict=True)]
        return [self.head(add(x, self.mlp(self.norm2(x)))) for x in xs]


def examples(digits: Integers) -> tuple[Integers, Integers]:
    ordered = np.sort(digits, axis=1)
    return np.column_stack([digits, ordered[:, :-1]]), ordered


def sort(model: Transformer, digits: Integers) -> Integers:
    """Let the model write its answer a digit at a time. It cannot see the blanks ahead of it."""
    tokens = np.column_stack([digits, np.zeros_like(digits)])
    for i in range(DIGITS):
        tokens[:, DIGITS + i] = nn.predict(model, tokens[:, :-1])[:, i].argmax(axis=1)
    return tokens[:, DIGITS:]


def train() -> tuple[Transformer, nn.History, float]:
    """The model, its history, and the share of unseen sequences that it sorts with no mistake."""
    numbers = np.random.default_rng(0).choice(10**DIGITS, 21_000, replace=False)
    digits = numbers[:, None] // 10 ** np.arange(DIGITS) % 10
    unseen, seen = digits[:1000], digits[1000:]
    model = Transformer()
    optimizer = nn.AdamW(model.parameters(), lr=5e-3)

    def slow_down(history: nn.History) -> None:
        optimizer.lr *= 0.8

    history = nn.fit(
        model, *examples(seen), loss=nn.cross_entropy, optimizer=optimizer, epochs=12, seed=0, on_epoch=slow_down
    )
    return model, history, float((sort(model, unseen) == np.sort(unseen, axis=1)).all(axis=1).mean())


def main() -> None:
    model, history, accuracy = train()
    print(f"unseen sequences sorted fully right: {accuracy:.1%}")
    print("3 1 4 1 5 9 ->", *sort(model, np.array([[3, 1, 4, 1, 5, 9]]))[0])
    save(viz.plot_history(history, *panels()), "transformer.png")
    save(viz.draw(model, [3, 1, 4, 1, 5, 9, 1, 1, 3, 4, 5]), "transformer.svg")


if __name__ == "__main__":
    main()
