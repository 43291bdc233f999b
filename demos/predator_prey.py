"""Fitting a differential equation with SciPy: four rates of a predator-prey model, from 200 noisy head counts.

The simulation is 2,000 steps of Runge-Kutta, in plain Python. `compile` gives SciPy its residuals and their Jacobian.
"""

from collections.abc import Sequence

import numpy as np
from common import panels, save
from scipy.optimize import least_squares

import autograd
from autograd.interop.dtypes import Floats

DT, STEPS, STEPS_PER_READING = 0.01, 2000, 20
TRUE_RATES, FIRST_GUESS = [1.1, 0.4, 0.1, 0.4], [1.0, 0.35, 0.11, 0.45]


def growth(state: Sequence[float], rates: Sequence[float]) -> list[float]:
    """Lotka and Volterra's equations."""
    (prey, predators), (birth, predation, feeding, death) = state, rates
    return [(birth - predation * predators) * prey, (feeding * prey - death) * predators]


def ahead(state: Sequence[float], slopes: Sequence[float], time: float) -> list[float]:
    return [number + time * slope for number, slope in zip(state, slopes, strict=True)]


def simulate(rates: Sequence[float]) -> list[list[float]]:
    """Both populations at each reading."""
    state, readings = [10.0, 5.0], []
    for step in range(1, STEPS + 1):
        k1 = growth(state, rates)
        k2 = growth(ahead(state, k1, DT / 2), rates)
        k3 = growth(ahead(state, k2, DT / 2), rates)
        k4 = growth(ahead(state, k3, DT), rates)
        state = ahead(state, [a + 2 * b + 2 * c + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)], DT / 6)
        if step % STEPS_PER_READING == 0:
            readings.append(state)
    return readings


def observe() -> Floats:
    truth: Floats = np.array(simulate(TRUE_RATES))
    return truth + np.random.default_rng(0).normal(0, 0.3, truth.shape)


def recover(observed: Floats) -> Floats:
    residuals = autograd.compile(lambda rates: (np.array(simulate(rates)) - observed).ravel())
    return np.asarray(least_squares(residuals, FIRST_GUESS, jac=residuals.jacobian).x)


def main() -> None:
    observed = observe()
    rates = recover(observed)
    print(f"rates {rates.round(3)} (truly {TRUE_RATES})")
    times = DT * STEPS_PER_READING * np.arange(1, len(observed) + 1)
    (ax,) = panels()
    for name, counts, fitted in zip(
        ["prey", "predators"], observed.T, np.transpose(simulate(list(rates))), strict=True
    ):
        (line,) = ax.plot(times, fitted, label=name)
        ax.plot(times, counts, ".", color=line.get_color(), markersize=4)
    ax.set(xlabel="years", ylabel="thousands")
    ax.legend(frameon=False)
    save(ax, "predator_prey.png")


if __name__ == "__main__":
    main()
