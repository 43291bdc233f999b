"""A network that solves a differential equation, with no data: its loss is how far it breaks the equation.

The equation is a damped spring, u'' + 0.5 u' + 4 u = 0, let go from u = 1 at rest.
"""

from collections.abc import Sequence

import numpy as np
from common import panels, save

import autograd
import nn
from autograd import Value
from autograd.interop.dtypes import Floats

DAMPING, STIFFNESS, DURATION = 0.5, 4.0, 5.0
TIMES = np.linspace(0, DURATION, 200)


class Solution(nn.Module):
    def __init__(self) -> None:
        self.network = nn.MLP(1, [16, 16, 1], "tanh", seed=0)

    def forward(self, row: Sequence[Value]) -> Value:
        """Whatever the network says, this starts from 1 with slope 0."""
        (t,) = row
        return 1 + t.tanh() ** 2 * self.network([t - DURATION / 2])  # type: ignore[no-any-return]


def exact(t: Floats) -> Floats:
    decay, frequency = DAMPING / 2, np.sqrt(STIFFNESS - DAMPING**2 / 4)
    return np.asarray(np.exp(-decay * t) * (np.cos(frequency * t) + decay / frequency * np.sin(frequency * t)))


def solve() -> Solution:
    solution = Solution()

    def residual(row: Sequence[Value]) -> Value:
        u = solution(row)
        speed = autograd.grad(u, row[0])
        return autograd.grad(speed, row[0]) + DAMPING * speed + STIFFNESS * u  # type: ignore[no-any-return]

    optimizer = nn.Adam(solution.parameters())
    for optimizer.lr in 1e-2, 3e-3, 3e-4:
        nn.fit(residual, TIMES, np.zeros_like(TIMES), optimizer=optimizer, epochs=600, seed=0)
    return solution


def main() -> None:
    found = nn.predict(solve(), TIMES)
    print(f"largest difference from the exact solution: {abs(found - exact(TIMES)).max():.1e}")
    (ax,) = panels()
    ax.plot(TIMES, exact(TIMES), color="lightgrey", linewidth=6, label="exact")
    ax.plot(TIMES, found, label="network")
    ax.set(xlabel="t", ylabel="u")
    ax.legend(frameon=False)
    save(ax, "physics.png")


if __name__ == "__main__":
    main()
