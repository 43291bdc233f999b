"""Running one row for real, and noting all that the compiler needs to know of the run.

This run *is* the call for its row. If it turns out to have had an effect, its result is used and it is not repeated.
"""

import functools
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FrameType, MethodType, ModuleType

import numpy as np

from autograd.compiler.errors import Unsupported
from autograd.compiler.trace import monitor, purity, remedies
from autograd.compiler.trace.blame import changed_argument, changed_state, describe_thing, line_matching, users_line
from autograd.compiler.trace.callouts import Callouts
from autograd.compiler.trace.guards import Guards
from autograd.interop.collector import collector_paused
from autograd.interop.dtypes import REAL
from autograd.observer import Observer
from autograd.op import Op
from autograd.source import Source, here, installed_package, is_ours
from autograd.value import Value

_TYPE_TESTS = {id(test) for test in (isinstance, type, hasattr, getattr, id, repr, str)}


class ObservedRun(Observer, monitor.Listener):
    """Run the function within `watching`, and then read the fields."""

    def __init__(self, guards: Guards) -> None:
        self.guards = guards
        self.effect: Unsupported | None = None  # what the run did that a compiled program would not
        self.may_be_filling_a_cache = False  # whether that effect might happen only once
        self.obstacle: Unsupported | None = None  # what a trace would get wrong, though the run was pure
        self.draws: list[tuple[np.random.Generator, str, float]] = []
        self.callees: dict[tuple[int, int], object] = {}  # the native function called at each place in the code
        self.type_test: Source | None = None  # where it asked what kind of number something is
        self.catches_errors = False  # whether it may tell 1 / 0 from infinity
        self.uses_pandas = False
        self._callouts = Callouts(self._note)
        self._has_changed_arguments = False
        self._started: set[int] = set()
        self._states: dict[np.random.Generator, object] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        modules = len(sys.modules)
        # The collector would run finalizers, which are no part of the function.
        with collector_paused(), self.observing(), monitor.listening(self):
            yield
        self.may_be_filling_a_cache = len(sys.modules) > modules or not self.effect
        for guards in self.guards, self._callouts.guards:
            if not self.effect and not guards.hold():
                self.effect = changed_state(guards)
        for guards in filter(None, [self._callouts.guards, self.guards.partials]):
            if guards.may_read_data():  # which is behind the machine code's copy, and frozen in a partial
                line = line_matching(guards, r"\.data\b")
                self.obstacle = Unsupported("a custom op reads the .data of a Value", line, remedies.CLOSED_OVER)
        if not self.effect and self._has_changed_arguments:
            self.effect = changed_argument(self.guards)
            self.may_be_filling_a_cache = False
        if not self.effect and self.guards.iterators:
            thing, line = describe_thing(self.guards, self.guards.iterators[0])
            self.effect = Unsupported(f"the function can advance the iterator in {thing}", line, remedies.ITERATOR)
            self.may_be_filling_a_cache = False

    @contextmanager
    def watching_arguments(self, args: Sequence[object], kwargs: dict[str, object]) -> Iterator[None]:
        with monitor.listening(None):
            arguments = Guards(*args, *kwargs.values())
        yield
        with monitor.listening(None):
            self._has_changed_arguments |= not arguments.hold()

    def put_back_draws(self) -> None:
        """A row that is going to be run again must draw the same numbers."""
        for generator, state in self._states.items():
            generator.bit_generator.state = state  # type: ignore[assignment]

    def _note(self, problem: str, remedy: str) -> None:
        self.effect = self.effect or Unsupported(problem, users_line(here()), remedy)

    # What the function does with Values

    def mutated(self, what: str) -> None:
        self._note(f"{what} changes Values outside the function", remedies.MUTATION)

    def left_graph(self, what: str, remedy: str) -> None:
        self._note(f"{what} cannot be compiled", remedy)

    def draw(self, generator: np.random.Generator, method: str) -> float:
        if id(generator) not in self.guards.reached:
            self._note("the function makes its own generator", remedies.GENERATOR)
        if generator not in self._states:
            self._states[generator] = generator.bit_generator.state
        number: float = getattr(generator, method)()
        self.draws.append((generator, method, number))
        return number

    @contextmanager
    def calling_out(self, op: Op) -> Iterator[None]:
        self._callouts.op = op
        with monitor.listening(self._callouts), Observer().observing():
            self.guards.add_partials(op)
            yield

    # What Python does

    def started(self, frame: FrameType) -> None:
        code = frame.f_code
        if id(code) in self._started and (id(code), id(frame.f_globals)) in self.guards.codes:
            return
        if _is_trusted(frame):
            self.uses_pandas |= installed_package(code.co_filename) == "pandas"
            return
        self._started.add(id(code))
        with Observer().observing():
            self.guards.add_code(code, frame.f_globals)
        self.catches_errors |= bool(code.co_exceptiontable)

    def calling(self, frame: FrameType, callee: object, first: object) -> None:
        while isinstance(callee, (MethodType, functools.partial)):
            if isinstance(callee, MethodType):
                first, callee = callee.__self__, callee.__func__
            else:
                first, callee = next(iter(callee.args), first), callee.func
        names = purity.native_names(callee)
        if _is_trusted(frame):
            impure = list(filter(purity.reaches_outside, names))
        else:
            if names and callable(first) and not isinstance(first, type):  # as in map(print, xs)
                names += purity.native_names(first)
            impure = [name for name in names if not purity.is_pure(name)]
            if names or isinstance(callee, np.ufunc):
                self._calling_native(frame, callee, first)
        if impure and not self._is_repeatable(callee, first):
            self._note(f"the function calls {impure[0].removeprefix('builtins.')}", remedies.for_call(impure[0]))

    def _calling_native(self, frame: FrameType, callee: object, first: object) -> None:
        code: CodeType = frame.f_code
        self.callees[id(code), frame.f_lasti] = callee
        kind = type(first)
        if issubclass(kind, ModuleType):
            self.guards.add_module(first)  # type: ignore[arg-type]
        elif id(first) in self.guards.opaque:
            self._note(f"the function uses a {kind.__name__}, whose contents cannot be checked", remedies.NATIVE)
        elif issubclass(kind, (Value, *REAL)) or (callee is type and issubclass(kind, np.ndarray)):
            if id(callee) in _TYPE_TESTS:
                self.type_test = self.type_test or here()
        elif callee is np.errstate and "raise" in code.co_consts:
            self.obstacle = Unsupported("NumPy is told to raise errors", users_line(here()), remedies.ERRSTATE)

    def _is_repeatable(self, callee: object, first: object) -> bool:
        """A generator that the function makes from a fixed seed gives the same numbers each time."""
        if callee is np.random.default_rng:
            return type(first) is int
        return type(first) is np.random.Generator and id(first) not in self.guards.reached


def _is_trusted(frame: FrameType) -> bool:
    """The standard library is trusted when NumPy or pandas calls it. We call it for the user too, as an activation."""
    caller = frame
    while purity.is_standard(caller.f_code.co_filename) and caller.f_back:
        caller = caller.f_back
    file = caller.f_code.co_filename
    is_ours_alone = frame.f_globals.get("__name__") in ("abc", "contextlib", "dataclasses", "enum", "typing")
    return purity.is_trusted(file) and (caller is frame or is_ours_alone or not is_ours(file))
