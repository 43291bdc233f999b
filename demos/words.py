"""A character-level GPT, written as plain functions, that learns to spell and then makes up words.

It reads the words of the help text that comes with Python. They have different lengths, and need no padding.
"""

import math
import re
from collections.abc import Sequence
from pydoc_data.topics import topics
from typing import Any

import numpy as np
from common import panels, save

import autograd
import nn
import viz
from autograd import Value

LETTERS = ".abcdefghijklmnopqrstuvwxyz"  # the dot begins and ends a word
WIDTH, HEADS, BLOCKS, LONGEST = 24, 2, 2, 9
Vector = list[Value]
Weights = dict[str, Any]


def new_weights(seed: int = 0, width: int = WIDTH, length: int = LONGEST + 1) -> Weights:
    generator = np.random.default_rng(seed)

    def matrix(rows: int, columns: int) -> list[Vector]:
        return [[Value(x) for x in row] for row in generator.normal(0, 0.1, (rows, columns))]

    def block() -> Weights:
        squares = {name: matrix(width, width) for name in ("query", "key", "value", "out")}
        return squares | {"up": matrix(4 * width, width), "down": matrix(width, 4 * width)}

    tables = {"token": matrix(len(LETTERS), width), "place": matrix(length, width), "head": matrix(len(LETTERS), width)}
    return tables | {"blocks": [block() for _ in range(BLOCKS)]}


def parameters(weights: Weights) -> list[Value]:
    matrices = [weights["token"], weights["place"], weights["head"]]
    matrices += [matrix for block in weights["blocks"] for matrix in block.values()]
    return [w for matrix in matrices for row in matrix for w in row]


def linear(matrix: list[Vector], x: Vector) -> Vector:
    return [autograd.dot(row, x) for row in matrix]


def add(a: Vector, b: Vector) -> Vector:
    return [x + y for x, y in zip(a, b, strict=True)]


def rms_norm(x: Vector) -> Vector:
    scale = 1 / autograd.sqrt(autograd.dot(x, x) / len(x) + 1e-5)
    return [number * scale for number in x]


def attend(query: Vector, keys: list[Vector], values: list[Vector]) -> Vector:
    """One head: a blend of the values, by how well each key answers the query."""
    shares = autograd.softmax([autograd.dot(query, key) / math.sqrt(len(query)) for key in keys])
    return [autograd.dot(shares, column) for column in zip(*values, strict=True)]


def attention(block: Weights, xs: list[Vector]) -> list[Vector]:
    queries, keys, values = ([linear(block[name], x) for x in xs] for name in ("query", "key", "value"))
    size, outputs = len(xs[0]) // HEADS, []
    for now, query in enumerate(queries, 1):
        blend = []
        for head in range(HEADS):
            part = slice(head * size, (head + 1) * size)
            blend += attend(query[part], [key[part] for key in keys[:now]], [value[part] for value in values[:now]])
        outputs.append(linear(block["out"], blend))
    return outputs


def feed_forward(block: Weights, x: Vector) -> Vector:
    return linear(block["down"], [h.relu() for h in linear(block["up"], x)])


def transformer_block(block: Weights, xs: list[Vector]) -> list[Vector]:
    xs = [add(x, change) for x, change in zip(xs, attention(block, [rms_norm(x) for x in xs]), strict=True)]
    return [add(x, feed_forward(block, rms_norm(x))) for x in xs]


def gpt(weights: Weights, tokens: Sequence[int]) -> list[Vector]:
    """The logits of the next letter, after each letter."""
    xs = [add(autograd.take(weights["token"], token), weights["place"][i]) for i, token in enumerate(tokens)]
    for block in weights["blocks"]:
        xs = transformer_block(block, xs)
    return [linear(weights["head"], rms_norm(x)) for x in xs]


def vocabulary() -> list[str]:
    return sorted(set(re.findall(rf"\b[a-z]{{3,{LONGEST}}}\b", " ".join(topics.values()))))


def train() -> tuple[Weights, nn.History]:
    tokens = [[LETTERS.index(letter) for letter in f".{word}."] for word in vocabulary()]
    X, y = [row[:-1] for row in tokens], [row[1:] for row in tokens]
    weights = new_weights()
    optimizer = nn.AdamW(parameters(weights), lr=3e-3, weight_decay=0.1)
    history = nn.fit(lambda row: gpt(weights, row), X, y, loss=nn.cross_entropy, optimizer=optimizer, epochs=40, seed=0)
    return weights, history


def sample(weights: Weights, count: int, seed: int = 0) -> list[str]:
    """Writes all the words at once, a letter at a time. The model cannot see the blanks ahead of it."""
    generator, tokens = np.random.default_rng(seed), np.zeros((count, LONGEST + 2), int)
    logits = autograd.compile(lambda row: gpt(weights, row))
    for i in range(LONGEST):
        # Adding Gumbel noise and taking the largest draws from the softmax.
        tokens[:, i + 1] = (
            logits.map(tokens[:, :-1])[:, i] / 0.8 + generator.gumbel(size=(count, len(LETTERS)))
        ).argmax(1)
    return ["".join(LETTERS[token] for token in row).split(".")[1] for row in tokens]


def main() -> None:
    weights, history = train()
    known = set(vocabulary())
    print(f"loss on {len(known):,} words: {history.loss[-1]:.2f} (guessing gives {math.log(len(LETTERS)):.2f})")
    print("new words:", *[word for word in sample(weights, 40) if word not in known][:12])
    save(viz.plot_history(history, *panels()), "words.png")


if __name__ == "__main__":
    main()
