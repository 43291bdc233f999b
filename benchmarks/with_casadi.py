"""CasADi's entries."""

from functools import partial
from typing import Any

import casadi
import work
from work import Entry


def simulation(name: str) -> Entry:
    def build() -> Any:
        point = casadi.SX.sym("point", 2)
        angle = work.simulation(point[0], point[1], casadi.sin)
        f = casadi.Function("f", [point], [angle, casadi.gradient(angle, point)])
        f(work.SIMULATION_POINT)
        return f

    gradient = partial(build(), casadi.DM(work.SIMULATION_POINT))
    value, slopes = gradient()
    return Entry([float(value), *slopes.elements()], build if name == "build" else gradient)
