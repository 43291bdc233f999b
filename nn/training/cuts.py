"""Which parameters a gradient can reach, and the lines that cut off the others."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from autograd import Source, Value
from autograd.graph import operands, rule, serial, topological_order
from autograd.observer import Observer
from autograd.rules import flat
from autograd.source import here


class Cut(NamedTuple):
    """A place where a number goes on, but its gradient cannot come back."""

    how: str
    source: Source
    parameters: set[int]  # the serial numbers of the leaves behind it


class _Departures(Observer):
    def __init__(self) -> None:
        self.found: list[tuple[str, Source, Value]] = []

    def detached(self, value: Value, copy: Value) -> None:
        self.found.append(("detach()", here(), value))

    def read_data(self, value: Value) -> None:
        self.found.append(("reading .data", here(), value))

    def branched(self, condition: Value) -> None:
        self.found.append(("a branch", here(), condition))


def find_cuts(run: Callable[[], Any], parameters: Sequence[Value]) -> tuple[Any, set[int], list[Cut]]:
    """The loss that `run` gives, the serial numbers of what its gradient reaches, and the cuts before the rest."""
    with (departures := _Departures()).observing():
        loss = run()
    reached, stops = _behind(loss, through_flat=False) if isinstance(loss, Value) else (set(), [])
    lost = set(map(serial, parameters)) - reached
    cuts: dict[tuple[str, int], Cut] = {}
    for how, source, value in [*reversed(stops), *departures.found[:200]] if lost else ():
        if behind := _behind(value, through_flat=True)[0] & lost:
            cuts.setdefault((source.file, source.line), Cut(how, source, set())).parameters.update(behind)
    return loss, reached, list(cuts.values())


def _behind(root: Value, through_flat: bool) -> tuple[set[int], list[tuple[str, Source, Value]]]:
    reached, stops = {serial(root)}, list[tuple[str, Source, Value]]()
    for node in reversed(topological_order(root)):
        if serial(node) in reached:
            partials = rule(node).partials
            for place, x in enumerate(operands(node)[0]):
                if x is not None and (through_flat or not partials or partials[place] is not flat):
                    reached.add(serial(x))
                elif x is not None and len(stops) < 200:
                    stops.append((f"{node.op}, whose slope is 0 everywhere", node.source, x))
    return reached, stops[::-1]
