"""Finding the sums. However one was spelled, with `dot`, `sum` or a loop of `+` and `*`, it becomes the same nodes.

A chain of additions would have to run one after another. As a reduction it need not, and its terms of the form
weight × input make one row of a matrix product.
"""

from collections import Counter

from autograd import rules
from autograd.compiler.ir.graph import CONSTANT, VECTOR, Graph
from autograd.reductions import DOT, MAX, SHIFT, SUM

# A sum is long if a loop adds five terms, or two terms have weights. One that is written out, as in a Runge–Kutta step,
# is regular code already, and stays as it is up to sixteen terms.
_TERM, _REPEAT, _WEIGHTED, _LONG = 1, 4, 8, 16
_MANY = 256
_add, _sub, _mul = rules.add, rules.sub, rules.mul


def gather_sums(graph: Graph, outputs: list[int]) -> tuple[Graph, list[int]]:
    """The part of `graph` that `outputs` need, with its long sums as reductions."""
    return _Rewriter(graph, outputs).run()


class _Rewriter:
    def __init__(self, graph: Graph, outputs: list[int]) -> None:
        self.old, self.outputs, self.uses = graph, outputs, graph.uses(outputs)
        self.new, self.renamed = Graph(graph.sites), [0] * len(graph)

    def run(self) -> tuple[Graph, list[int]]:
        old, new, renamed, uses = self.old, self.new, self.renamed, self.uses
        sums = {root: self._terms(root) for root in reversed(self._long_sums()) if uses[root]}
        for node, op in enumerate(old.ops):
            if not uses[node]:
                continue
            if node in sums:
                renamed[node] = self._sum(old.site[node], *sums[node])
            elif node in old.payload:
                renamed[node] = new.leaf(op, old.payload[node])
            else:
                args = tuple(map(renamed.__getitem__, old.args[node]))
                if op is VECTOR:
                    renamed[node] = new.node(op, args)
                elif op in _REWRITES:
                    renamed[node] = _REWRITES[op](new, op, args, old.site[node])
                else:
                    renamed[node] = new.append(op, args, old.site[node], old.varying[node])
        return new, [renamed[node] for node in self.outputs]

    def _long_sums(self) -> list[int]:
        ops, args, site, uses, varying = self.old.ops, self.old.args, self.old.site, self.uses, self.old.varying
        worth, found = [_TERM] * len(ops), []  # of each node, as a part of a sum
        for node, op in enumerate(ops):
            if not uses[node]:
                continue
            if op is _add or op is _sub:
                a, b = args[node]
                total = worth[a] + (worth[b] if op is _add else _TERM)
                total += _REPEAT * (site[node] == site[a] or site[node] == site[b])
            elif op is SUM:
                terms = args[args[node][0]]
                total = sum(map(worth.__getitem__, terms)) + _REPEAT * max(len(terms) - 2, 0)
            else:
                if (op is _mul or op is DOT) and uses[node] == 1:
                    a, b = args[node]
                    if varying[a] != varying[b] and CONSTANT not in (ops[a], ops[b]):
                        worth[node] = _WEIGHTED
                continue
            if total >= _LONG:
                found.append(node)
            if uses[node] == 1:
                worth[node] = total
        return found

    def _terms(self, root: int) -> tuple[list[int], list[int], list[int]]:
        """The products, the other terms, and those subtracted. The nodes between are not needed."""
        ops, args, uses = self.old.ops, self.old.args, self.uses
        products, added, subtracted, stack = [], [], [], [root]
        while stack:
            op = ops[node := stack.pop()]
            if (uses[node] > 1 and node != root) or op not in (_add, _sub, _mul, SUM, DOT):
                added.append(node)
                continue
            uses[node] *= node == root
            if op is _sub:
                stack.append(args[node][0])
                subtracted.append(args[node][1])
            elif op is _mul or op is DOT:
                products.append(node)
            elif op is _add:
                stack += args[node][::-1]
            else:
                stack += args[args[node][0]][::-1]
                uses[args[node][0]] -= 1
        return products, added, subtracted[::-1]

    def _sum(self, site: int, products: list[int], added: list[int], subtracted: list[int]) -> int:
        new = self.new
        parts = [dot for terms, at in self._runs(products, site) for dot in self._dots(terms, at)]
        total = _chain(new, parts + [self._plain_sum(*run) for run in self._runs(added, site)], site)
        for run in self._runs(subtracted, site):
            total = new.node(_sub, (total, self._plain_sum(*run)), run[1])
        return total

    def _runs(self, terms: list[int], site: int) -> list[tuple[list[int], int]]:
        """The many terms that one expression made lie side by side, so they are summed apart, at their own site."""
        if len(terms) < _MANY:
            return [(terms, site)] * bool(terms)
        runs: dict[int, list[int]] = {}
        sizes = Counter(map(self.old.site.__getitem__, terms))
        for term in terms:
            source = self.old.site[term]
            runs.setdefault(source if sizes[source] >= _MANY else -1, []).append(term)
        return [(run, self.new.sites.part(site, ("terms", source))) for source, run in runs.items()]

    def _dots(self, products: list[int], site: int) -> list[int]:
        new, renamed, varying = self.new, self.renamed, self.new.varying
        weighted: tuple[list[int], list[int]] = [], []
        others: tuple[list[int], list[int]] = [], []
        for pair in map(self.old.args.__getitem__, products):
            a, b = renamed[pair[0]], renamed[pair[1]]
            if varying[a] and not varying[b]:
                a, b = b, a
            left, right = weighted if varying[a] != varying[b] else others
            left += new.args[a] if new.ops[a] is VECTOR else (a,)
            right += new.args[b] if new.ops[b] is VECTOR else (b,)
        return [_dot(new, DOT, _vectors(new, *halves), site) for halves in (weighted, others) if halves[0]]

    def _plain_sum(self, terms: list[int], site: int) -> int:
        new, nodes = self.new, [self.renamed[x] for x in terms]
        if len(nodes) < _MANY or len(counts := Counter(nodes)) == len(nodes):
            return _total(new, SUM, _vectors(new, nodes), site)
        return _dot(new, DOT, _vectors(new, [new.leaf(CONSTANT, float(n)) for n in counts.values()], [*counts]), site)


def _vectors(graph: Graph, *sequences: list[int]) -> tuple[int, ...]:
    return tuple(graph.node(VECTOR, tuple(nodes)) for nodes in sequences)


def _chain(graph: Graph, terms: list[int], site: int) -> int:
    total = terms[0]
    for place, term in enumerate(terms[1:]):
        total = graph.node(_add, (total, term), graph.sites.part(site, place))
    return total


def _total(graph: Graph, op: object, args: tuple[int, ...], site: int) -> int:
    terms = graph.args[args[0]]
    return terms[0] if len(terms) == 1 else graph.node(SUM, args, site)


def _dot(graph: Graph, op: object, args: tuple[int, ...], site: int) -> int:
    left, right = graph.args[args[0]], graph.args[args[1]]
    return graph.node(_mul, (left[0], right[0]), site) if len(left) == 1 else graph.node(DOT, args, site)


def _shift(graph: Graph, op: object, args: tuple[int, ...], site: int) -> int:
    top = graph.node(MAX, args, site)
    is_finite = graph.node(
        rules.less, (graph.node(rules.absolute, (top,), site), graph.leaf(CONSTANT, float("inf"))), site
    )
    shift = graph.node(rules.where, (is_finite, top, graph.leaf(CONSTANT, 0.0)), site)
    return graph.node(rules.stop_gradient, (shift,), site)


_REWRITES = {SUM: _total, DOT: _dot, SHIFT: _shift}
