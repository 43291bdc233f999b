"""A Gaussian process on 100 points, which learns its hyperparameters by differentiating through linear algebra.

The loss is the negative log marginal likelihood, written as in a textbook.
"""

from typing import Any

import numpy as np
from common import panels, save

import autograd
import nn
from autograd.interop.dtypes import Floats

POINTS, TRUE_NOISE = 100, 0.2


def observe() -> tuple[Floats, Floats]:
    generator = np.random.default_rng(0)
    x = np.sort(generator.uniform(-4, 4, POINTS))
    return x, np.sin(2 * x) + 0.3 * x + generator.normal(0, TRUE_NOISE, POINTS)


def kernel(a: Floats, b: Floats, length: Any, height: Any) -> Any:
    """The covariance of each point of `a` with each point of `b`. It takes plain numbers or Values."""
    return height**2 * np.exp(-0.5 * (a[:, None] - b) ** 2 / length**2)


def negative_log_likelihood(logs: Any, x: Floats, y: Floats) -> Any:
    """The hyperparameters must be positive, so it is their logarithms that are learned."""
    length, height, noise = np.exp(logs)
    K = kernel(x, x, length, height) + noise**2 * np.eye(len(x))
    L = np.linalg.cholesky(K)
    z = np.linalg.solve(L, y)
    return 0.5 * z @ z + np.log(np.diag(L)).sum() + 0.5 * len(x) * np.log(2 * np.pi)


def learn(x: Floats, y: Floats, steps: int = 150) -> Floats:
    """The length scale, the height and the noise."""
    logs = autograd.array([0.0, 0.0, 0.0])
    loss = autograd.compile(lambda logs: negative_log_likelihood(logs, x, y))
    optimizer = nn.Adam([logs], lr=0.1)
    for _ in range(steps):
        logs.grad = loss.grad(logs.data)
        optimizer.step()
    return np.exp(logs.data)


def main() -> None:
    x, y = observe()
    length, height, noise = learn(x, y)
    print(f"length scale {length:.2f}, height {height:.2f}, noise {noise:.2f} (the true noise is {TRUE_NOISE})")

    grid = np.linspace(-6, 6, 300)
    K = kernel(x, x, length, height) + noise**2 * np.eye(POINTS)
    across = kernel(grid, x, length, height)
    mean = across @ np.linalg.solve(K, y)
    spread = np.sqrt(height**2 - np.sum(across * np.linalg.solve(K, across.T).T, axis=1))

    (ax,) = panels()
    ax.fill_between(grid, mean - 2 * spread, mean + 2 * spread, alpha=0.2, label="two standard deviations")
    ax.plot(grid, mean, label="mean")
    ax.plot(x, y, "k.", markersize=4, label="data")
    ax.set(xlabel="x", ylabel="y")
    ax.legend(frameon=False)
    save(ax, "gaussian_process.png")


if __name__ == "__main__":
    main()
