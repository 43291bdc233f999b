"""Two spirals, in a page where you can watch the network learn them."""

import numpy as np
from common import save

import nn
import viz
from autograd.interop.dtypes import Floats


def spirals(count: int = 500, seed: int = 0) -> tuple[Floats, Floats]:
    generator, y = np.random.default_rng(seed), (np.arange(count) % 2).astype(np.float64)
    radius = np.sqrt(generator.uniform(0.02, 1, count))
    angle = 2.5 * np.pi * radius + np.pi * y
    return 2 * radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]) + generator.normal(
        0, 0.06, (count, 2)
    ), y


def page() -> viz.Playground:
    model = nn.MLP(2, [8, 8, 1], "tanh", seed=0)
    optimizer = nn.Adam(model.parameters(), lr=0.02)
    return viz.playground(model, *spirals(), loss=nn.bce_with_logits, optimizer=optimizer, validation=spirals(200, 1))


def main() -> None:
    save(page(), "spiral.html")


if __name__ == "__main__":
    main()
