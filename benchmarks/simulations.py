"""Functions of a few parameters. Each is written once, for any kind of number; `ops` has `sin`, `exp` and `log`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Simulation(NamedTuple):
    """`step(state, parameters, ops)` is the next state. Its first number is read `readings` times, evenly."""

    step: Callable[[Any, Any, Any], Any]
    start: tuple[float, ...]
    point: list[float]
    steps: int
    readings: int = 1

    def run(self, parameters: Any, ops: Any) -> Any:
        state, found = self.start, []
        for _ in range(self.readings):
            for _ in range(self.steps // self.readings):
                state = self.step(state, parameters, ops)
            found.append(state[0])
        return found if self.readings > 1 else found[0]


def spring(state: Any, parameters: Any, ops: Any) -> Any:
    (place, speed), (stiffness, damping, hardening) = state, parameters
    speed = speed - 0.01 * (stiffness * place + damping * speed + hardening * place**3)
    return place + 0.01 * speed, speed


def pendulum(state: Any, parameters: Any, ops: Any) -> Any:
    (angle, speed), (stiffness, damping) = state, parameters
    speed = speed - 0.01 * (stiffness * ops.sin(angle) + damping * speed)
    return angle + 0.01 * speed, speed


def predator_and_prey(state: Any, parameters: Any, ops: Any) -> Any:
    (prey, predators), (birth, predation, growth, death) = state, parameters
    return prey + 0.01 * prey * (birth - predation * predators), predators + 0.01 * predators * (growth * prey - death)


SIMULATIONS = {
    "spring": Simulation(spring, (1.0, 0.0), [4.0, 0.1, 0.5], 2000),
    "pendulum": Simulation(pendulum, (1.0, 0.0), [9.8, 0.1], 2500),
    "populations": Simulation(predator_and_prey, (2.0, 1.0), [1.1, 0.4, 0.1, 0.4], 1500, readings=150),
    "short populations": Simulation(predator_and_prey, (2.0, 1.0), [1.1, 0.4, 0.1, 0.4], 150, readings=150),
}

SAMPLE, MIXTURE = np.random.default_rng(0).normal([-1, 2], [1, 0.5], (1500, 2)).ravel(), [-0.5, 1.2, 1.5, 0.8, 0.4]


def surprise(x: Any, parameters: Any, ops: Any) -> Any:
    """Minus the log-likelihood of a point under two normal distributions, but for a constant."""
    left, left_scale, right, right_scale, share = parameters
    first = share / left_scale * ops.exp(-0.5 * ((x - left) / left_scale) ** 2)
    second = (1 - share) / right_scale * ops.exp(-0.5 * ((x - right) / right_scale) ** 2)
    return -ops.log(first + second)
