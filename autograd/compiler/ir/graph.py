"""What tracing gives, and the passes begin from: a graph of scalar ops, as numbered nodes."""

from collections.abc import Hashable, Iterable
from types import CodeType
from typing import Any

from autograd.source import Call, describe, is_library, span_at

# The nodes that no op computes, each with a payload: a key for a number of the row, a Value, or a float.
INPUT, WEIGHT, CONSTANT = "input", "weight", "constant"

# A sequence of nodes. The inputs of a reduction come as these, so that the neurons of a layer share one.
VECTOR = "vector"


class Sites:
    """Numbers the places in the code, each with the chain of calls that leads to it."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._sites: list[tuple[int, CodeType | None, int]] = [(0, None, 0)]  # the caller's site, code and offset
        self._entered: dict[Hashable, int] = {}  # one call may run two functions in turn, as in f(*(x for x in xs))

    def number(self, caller: int, code: CodeType, offset: int) -> int:
        """The site at `offset` in `code`, when called from the site `caller`."""
        key = caller, id(code), offset
        if not (site := self._numbers.get(key)):
            # One expression can show several offsets, as Python specialises its bytecode.
            site = self._numbers.setdefault((caller, id(code), span_at(code, offset)), len(self._sites))
            self._numbers[key] = site
            self._entered.setdefault((caller, id(code)), site)
            self._sites.append((caller, code, offset))
        return site

    def part(self, site: int, place: Hashable) -> int:
        """A site of its own, for one of several nodes that a pass makes out of one."""
        if (site, place) not in self._numbers:
            self._numbers[site, place] = len(self._sites)
            self._sites.append(self._sites[site])
        return self._numbers[site, place]

    def caller_of(self, call: Call, known: dict[Call, int]) -> int:
        """The site at which `call` was made. `known` has the answer for the outermost call, and keeps the others."""
        unknown = []
        while call not in known and call.caller is not None:
            unknown.append(call)
            call = call.caller
        site = known.get(call, 0)
        for inner in reversed(unknown):
            site = known[inner] = self.number(site, call.code, inner.offset)
            call = inner
        return site

    def order(self, site: int) -> list[float]:
        """A key that sorts sites as one pass through the code would meet them."""
        offsets: list[float] = [float("inf")]  # a call's own ops, such as those of `sum`, follow what it called
        while site:
            site, code, offset = self._sites[site]
            offsets += offset, self._entered.get((site, id(code)), 0)
        return offsets[::-1]

    def describe(self, site: int) -> str:
        """The user's line at a site."""
        while site:
            site, code, offset = self._sites[site]
            if code and not is_library(code.co_filename):
                return describe(code.co_filename, span_at(code, offset).line)
        return ""


class Graph:
    """Each node comes after its arguments. Asking twice for the same op on the same arguments gives one node."""

    def __init__(self, sites: Sites | None = None) -> None:
        self.ops: list[Any] = []
        self.args: list[tuple[int, ...]] = []
        self.site: list[int] = []
        self.varying: list[bool] = []  # whether it depends on the row
        self.payload: dict[int, Any] = {}
        self.sites = sites or Sites()
        self._known: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self.ops)

    def node(self, op: Any, args: tuple[int, ...], site: int = 0) -> int:
        """The node for `op` on `args`."""
        count = len(self.ops)
        found = self._known.setdefault((id(op), args), count)  # the cycle collector soon ignores such a key
        if found == count:
            self.append(op, args, site, self.varying[args[-1]] or any(map(self.varying.__getitem__, args)))
        return found

    def leaf(self, kind: str, payload: Any) -> int:
        """The node for an input, a weight or a constant."""
        # -0.0 and NaN make poor keys, and so does a Value.
        key = kind, id(payload) if kind is WEIGHT else payload if payload and payload == payload else repr(payload)
        count = len(self.ops)
        if (found := self._known.setdefault(key, count)) == count:
            self.payload[self.append(kind, (), 0, kind is INPUT)] = payload
        return found

    def append(self, op: Any, args: tuple[int, ...], site: int, varying: bool) -> int:
        """A new node, even if there is one like it."""
        self.ops.append(op)
        self.args.append(args)
        self.site.append(site)
        self.varying.append(varying)
        return len(self.ops) - 1

    def are_constant(self, nodes: Iterable[int]) -> bool:
        """Whether some nodes are all constants, or vectors of those."""
        for node in nodes:
            if (op := self.ops[node]) is not CONSTANT and not (op is VECTOR and self.are_constant(self.args[node])):
                return False
        return True

    def uses(self, outputs: Iterable[int]) -> list[int]:
        """How often each node is used for `outputs`. An output, or a member of a shared vector, counts twice."""
        uses, ops, args = [0] * len(self), self.ops, self.args
        for node in outputs:
            uses[node] += 2
        for node in range(len(uses) - 1, -1, -1):
            if uses[node]:
                amount = 2 if ops[node] is VECTOR and uses[node] > 1 else 1
                for arg in args[node]:
                    uses[arg] += amount
        return uses
