"""CasADi's entries."""

from functools import partial

import casadi
import work
from simulations import SIMULATIONS
from work import Entry


def gradient(name: str) -> Entry:
    simulation = SIMULATIONS[name]
    point = casadi.SX.sym("point", len(simulation.point))
    last = simulation.run(casadi.vertsplit(point), casadi)
    run = partial(casadi.Function("f", [point], [last, casadi.gradient(last, point)]), casadi.DM(simulation.point))
    value, slopes = run()
    return Entry([float(value), *slopes.elements()], run)


def building(name: str) -> Entry:
    return work.once(lambda: gradient(name).result)
