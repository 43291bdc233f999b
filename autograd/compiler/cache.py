"""Choosing, for each call, between a compiled program and Python.

The first signature is compiled at once. Any other runs in Python until that has cost about as much as compiling would,
and so does a function whose state has changed, until that has cost as much as tracing it again. So the total is at most
twice what foresight would have paid. Costs are counted and not timed, so that a program always takes the same course.
"""

import math
import threading
from collections.abc import Hashable
from typing import NamedTuple

from autograd.compiler.backends.llvm import jit
from autograd.compiler.data.rows import Rows
from autograd.compiler.errors import Unsupported, warn
from autograd.compiler.executable import Executable
from autograd.compiler.fallback import Fallback
from autograd.compiler.slowness import Slowness
from autograd.compiler.specialization import Effect, RowRunner, Specialization
from autograd.compiler.trace import monitor, remedies
from autograd.compiler.trace.blame import describe_thing
from autograd.compiler.trace.guards import Guards
from autograd.context import ambient
from autograd.observer import observer

MAX_KEPT, MAX_KEPT_SIZE = 32, 4_000_000  # signatures; and their nodes and slots, all told
_FIRST_RETRY = 1000  # rows in Python, after which a function gets another chance
_NO_LLVM = Unsupported("llvmlite is not installed, so nothing can be compiled", "", "Install it, where it exists.")


class Plan(NamedTuple):
    """How to run some rows: as a program, or else in Python. If finding that out had an `effect`, it comes first."""

    executable: Executable | None = None
    effect: Effect | None = None


class Cache:
    """What has been compiled of one function, and the guards on which it all depends."""

    def __init__(self, python: Fallback) -> None:
        self.python = python
        self.guards: Guards | None = None
        self.unsupported: Unsupported | None = None  # why the function runs in Python
        self.cause: Unsupported | None = None  # why it has lately needed Python or a trace, though it compiles
        self.latest: Executable | None = None  # the program that was last used
        self.slowness = Slowness()
        self.is_quiet = False
        self.specializations: dict[Hashable, Specialization] = {}
        self._python_costs: dict[Hashable, float] = {}  # of the signatures that have none
        self._row_cost = self._build_cost = 0  # of the latest build
        self._effects = 0  # since it last ran as a program
        self._rows_until_retry, self._retries = 0.0, 0
        self._first_thread: int | None = None  # if the function reads what each thread has its own of
        self._lock = threading.RLock()

    def plan(self, rows: Rows, uses: float = 0, missed: bool = False, first: RowRunner | None = None) -> Plan:
        """Such rows will be run `uses` times in all. With `missed`, some have just missed every path of a program."""
        observer.get().left_graph("running a compiled function on many rows, or for a derivative,", remedies.NESTED)
        uses = uses or rows.count
        with self._lock:
            if self.unsupported and not self._is_time_to_retry(rows):
                return Plan()
            try:
                rows.require_floats()
                plan = self._plan(rows, uses, missed, first)
            except Unsupported as cause:
                self._give_up(cause)
                plan = Plan()
            self.latest = plan.executable or self.latest
            return plan

    def _plan(self, rows: Rows, uses: float, missed: bool, first: RowRunner | None) -> Plan:
        key = rows.signature, ambient.get(), self._other_thread()
        if self.guards and not self._check(self.guards, uses):
            return Plan()
        if found := self.specializations.pop(key, None):
            self.specializations[key] = found  # the oldest stay at the front
        elif not (found := self._new_specialization(key, rows, uses)):
            return Plan()

        is_current = bool(found.current_paths)
        if is_current and found.is_built and not missed:
            self._effects = 0
            return Plan(found.executable)
        found.python_cost += uses * found.row_cost if found.row_cost else math.inf
        if not is_current and found.paths and found.python_cost < 4 * found.row_cost + 500:
            return Plan()
        if not monitor.can_listen():
            return Plan()

        self.guards = self.guards or Guards(self.python.fn)
        known = len(found.paths)
        with self.slowness.caused_by(self.cause):
            if effect := found.learn(self.python, self.guards, rows, first):
                self._note(effect)
                return Plan(effect=effect)
            if self._first_thread is None and self.guards.differs_by_thread():
                self._first_thread = threading.get_ident()
            self._effects = 0
            if 0 < known < len(found.paths):
                self.cause = found.why_new_paths()
            if found.is_built:
                found.python_cost = 0
            elif found.python_cost < found.build_cost:
                return Plan()
            executable = found.build()
        self._row_cost, self._build_cost = found.row_cost, found.build_cost + 3 * found.row_cost
        self._trim()
        return Plan(executable)

    def _other_thread(self) -> int | None:
        """Such threads cannot share a program, since one's trace would set the numbers that another is using."""
        return None if self._first_thread in (None, threading.get_ident()) else threading.get_ident()

    def _check(self, guards: Guards, uses: float) -> bool:
        """Expire the paths if the function's state has changed. Gives False if Python is quicker than checking."""
        if guards.cost > 50 + uses * self._row_cost:
            thing, line = describe_thing(guards, guards.largest())
            self.cause = Unsupported(f"each call would have to check {thing}, which is large", line, remedies.LARGE)
            return False
        if not guards.hold():
            thing, line = describe_thing(guards, *guards.changed())
            self.cause = Unsupported(f"{thing} keeps changing", line, remedies.CHANGES)
        elif guards.opaque:
            thing, line = describe_thing(guards, next(iter(guards.opaque.values())))
            self.cause = Unsupported(f"{thing} cannot be checked for changes", line, remedies.OPAQUE)
        else:
            return True
        self._expire()
        return True

    def _expire(self) -> None:
        if self.guards and self.guards.partials and not self.guards.partials.hold():
            self.specializations.clear()  # a partial is part of the machine code, but of no trace
        self.guards = None
        for each in self.specializations.values():
            each.expire()

    def _new_specialization(self, key: Hashable, rows: Rows, uses: float) -> Specialization | None:
        if not jit.is_available():
            raise _NO_LLVM
        cost = self._python_costs.pop(key, 0) + (uses * self._row_cost if self._row_cost else math.inf)
        if cost < self._build_cost:
            self._python_costs = dict([*self._python_costs.items(), (key, cost)][-1000:])
            self.cause = self.cause or Unsupported("the arguments keep changing in shape", "", remedies.LENGTHS)
            return None
        found = self.specializations[key] = Specialization(rows)
        return found

    def _trim(self) -> None:
        kept = self.specializations
        while len(kept) > MAX_KEPT or (len(kept) > 1 and sum(x.size for x in kept.values()) > MAX_KEPT_SIZE):
            del kept[next(iter(kept))]

    def _note(self, effect: Effect) -> None:
        """A first effect may only fill a cache, so the next row is observed too."""
        self._expire()
        self.cause = effect.cause
        self._effects += 1
        if self._effects > 1 or not effect.may_be_once:
            self.python.has_effects = True
            self._give_up(effect.cause)

    def _give_up(self, cause: Unsupported) -> None:
        self.guards = None
        self.specializations.clear()
        self.unsupported = cause
        self._rows_until_retry = _FIRST_RETRY * 4**self._retries
        self._retries += 1
        if not self.is_quiet:
            self.is_quiet = self.slowness.has_warned = True
            warn(f"this runs in Python, which is much slower: {cause}")

    def _is_time_to_retry(self, rows: Rows) -> bool:
        """The cause may have gone, as when a `print` is switched off."""
        if self._rows_until_retry > 0:
            self._rows_until_retry -= rows.count
            return False
        self.unsupported, self._effects, self.python.has_effects = None, 0, False
        self._row_cost = self._build_cost = 0
        return True
