"""Differentiating through a simulation: recover a pendulum's length and damping from noisy readings."""

import numpy as np
from common import panels, save

import autograd
import nn
from autograd import Value
from autograd.interop.dtypes import Floats

GRAVITY, DT, READINGS, STEPS_PER_READING = 9.81, 0.005, 40, 20
TRUE_LENGTH, TRUE_DAMPING = 1.3, 0.35


def swing(length: Value, damping: Value) -> list[Value]:
    """The angle at each reading, after a release from one radian."""
    angle, speed, angles = Value(1.0), Value(0.0), []
    for _ in range(READINGS):
        for _ in range(STEPS_PER_READING):
            speed -= DT * (GRAVITY / length * angle.sin() + damping * speed)
            angle += DT * speed
        angles.append(angle)
    return angles


simulate = autograd.compile(swing)


def observe() -> Floats:
    return np.asarray(simulate(TRUE_LENGTH, TRUE_DAMPING) + np.random.default_rng(0).normal(0, 0.03, READINGS))


def recover(observed: Floats) -> tuple[float, float]:
    length, damping = Value(1.0), Value(0.1)
    misfit = autograd.compile(lambda readings: nn.mse(swing(length, damping), readings))
    optimizer = nn.Adam([length, damping], lr=0.02)
    for _ in range(400):
        optimizer.zero_grad()
        misfit.backward([observed])
        optimizer.step()
    return length.data, damping.data


def main() -> None:
    observed = observe()
    length, damping = recover(observed)
    print(f"length {length:.3f} m (truly {TRUE_LENGTH}), damping {damping:.3f} /s (truly {TRUE_DAMPING})")
    times = DT * STEPS_PER_READING * np.arange(1, READINGS + 1)
    (ax,) = panels()
    ax.plot(times, simulate(1.0, 0.1), ":", color="grey", label="first guess")
    ax.plot(times, simulate(length, damping), label="recovered")
    ax.plot(times, observed, "k.", label="readings")
    ax.set(xlabel="seconds", ylabel="angle")
    ax.legend(loc="upper center", ncols=3, bbox_to_anchor=(0.5, 1.12), frameon=False)
    save(ax, "pendulum.png")


if __name__ == "__main__":
    main()
