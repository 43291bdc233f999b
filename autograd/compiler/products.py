"""Finding the matrix products in a graph of scalars.

A node is *varying* if it differs from row to row, and *uniform* if not, as a weight is. However a neuron was
spelled, with `dot` or with a loop of `+` and `*`, it is a sum of uniform × varying terms. Neurons that take
the same inputs are then the rows of one matrix.
"""

from dataclasses import dataclass, field

from autograd import rules
from autograd.compiler.trace import Graph, is_custom
from autograd.op import OPS, Op
from autograd.reductions import DOT, SUM, TAKE

# What a node depends on, as bits: the row at all; differentiably, an argument or a closed-over Value.
VARYING, BY_ARGUMENT, BY_LIVE = 1, 2, 4
NEURON = "neuron"  # the op of a node that is a row of a Product

_ADD, _SUB, _MUL, _POW = rules.add.op, rules.sub.op, rules.mul.op, rules.power.op
_WORTH_FUSING = 4  # in the units of `Plan._analyse`: two weighted terms, or four of any kind


def _with_product(outer: Op, side: int) -> Op:
    """`add` or `sub` with a product a × b on one side and c on the other. Their slopes are the same everywhere."""
    value, by_a, by_b = outer.value, *_MUL.partials
    near, far = (outer.partials[i](0.0, 0.0, 0.0) for i in (side, 1 - side))
    return Op(
        f"{outer.name}_mul" if side else f"mul_{outer.name}",
        lambda a, b, c: value(c, a * b) if side else value(a * b, c),
        (
            lambda a, b, c, out: near * by_a(a, b, a * b),
            lambda a, b, c, out: near * by_b(a, b, a * b),
            lambda a, b, c, out: far,
        ),
    )


_WITH_PRODUCT = {(outer, side): _with_product(outer, side) for outer in (_ADD, _SUB) for side in (0, 1)}


@dataclass
class Product:
    """Neurons that share their inputs: `nodes = weights @ inputs + biases`."""

    inputs: tuple[int, ...]
    nodes: list[int] = field(default_factory=list)
    weights: list[int] = field(default_factory=list)  # row by row
    biases: list[int] = field(default_factory=list)


class Plan:
    """A graph rewritten for the tape, with what is known of each node."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._one, self._two = graph.constant(1.0), graph.constant(2.0)
        self.uses = self._count_uses()  # zero for a node that is not needed
        self.depends = [0] * len(graph.ops)
        self.level = [0] * len(graph.ops)  # higher than that of every input
        self._neurons: list[tuple[int, list[int], tuple[int, ...], int | None]] = []
        for node in reversed(self._analyse()):
            if self.uses[node]:
                self._fuse(node)
        self.products = self._group()
        self._pair_up()

    def _count_uses(self) -> list[int]:
        args = self.graph.args
        uses = [0] * len(args)
        for node in self.graph.outputs:
            uses[node] += 2  # an output keeps its own slot
        for node in range(len(args) - 1, -1, -1):
            if uses[node] or self.graph.ops[node] is TAKE:  # an unused lookup can still fail
                uses[node] = uses[node] or 2
                for arg in args[node]:
                    uses[arg] += 1
        return uses

    def _analyse(self) -> list[int]:
        """Fill in `depends` and `level`, and return the sums that hold enough products to fuse."""
        graph, uses, depends, level = self.graph, self.uses, self.depends, self.level
        depends[: graph.width] = [VARYING | BY_ARGUMENT] * graph.width
        for node in graph.noise:
            depends[node] = VARYING
        for node in graph.live:
            depends[node] = BY_LIVE
        flat = {f.op for f in OPS.values() if set(f.op.partials) == {rules.flat}}
        flat.update(filter(is_custom, set(graph.ops)))  # their gradients go through `attach`
        worth, sums = [0] * len(uses), []
        for node, (op, args) in enumerate(zip(graph.ops, graph.args, strict=True)):
            if not args or not uses[node]:
                continue
            bits = deepest = 0
            for arg in args:
                bits |= depends[arg]
                if level[arg] > deepest:
                    deepest = level[arg]
            depends[node] = bits & VARYING if op in flat else bits
            level[node] = deepest + 2  # leaves a level between for the parts of a fused sum
            if op is _MUL:
                if uses[node] == 1:
                    worth[node] = 2 if bits & VARYING and BY_LIVE in (depends[args[0]], depends[args[1]]) else 1
            elif op is _ADD or op is SUM or op is DOT:
                total = worth[args[0]] + worth[args[1]] if op is _ADD else _WORTH_FUSING
                if total >= _WORTH_FUSING:
                    sums.append(node)
                if uses[node] == 1:
                    worth[node] = total
            elif op is _POW and args[1] == self._two:  # pow is twenty times slower than mul
                graph.ops[node], graph.args[node] = _MUL, (args[0], args[0])
                uses[args[0]] += 1
        return sums

    def _fuse(self, root: int) -> None:
        """Rewrite a sum, and the sums and products that only it uses, as a neuron plus a `dot`."""
        ops, args, depends = self.graph.ops, self.graph.args, self.depends
        varying = depends[root] & VARYING
        weights: list[int] = []
        inputs: list[int] = []
        offsets: list[int] = []  # uniform terms
        others: list[tuple[int, int]] = []
        stack = [root]
        while stack:
            node = stack.pop()
            op = ops[node]
            if varying and not depends[node] & VARYING:
                offsets.append(node)
            elif op not in (_ADD, SUM, _MUL, DOT) or (node != root and self.uses[node] > 1):
                others.append((node, self._one))
            else:
                if node != root:
                    self.uses[node] = 0
                if op is _ADD or op is SUM:
                    stack += args[node][::-1]
                    continue
                half = len(args[node]) // 2
                left, right = args[node][:half], args[node][half:]
                if varying and self._uniform(right):
                    left, right = right, left
                if varying and self._uniform(left):
                    if right[-1:] == (self._one,):  # a bias, written as the weight of an input that is always 1
                        offsets.append(left[-1])
                        left, right = left[:-1], right[:-1]
                    weights += left
                    inputs += right
                else:
                    others += zip(left, right, strict=True)

        if len(weights) < 2:
            others += [*zip(weights, inputs, strict=True), *((offset, self._one) for offset in offsets)]
            ops[root], args[root] = DOT, _halves(others)
            return
        bias = self._sum(root, [(offset, self._one) for offset in offsets]) if offsets else None
        neuron = self._part(root, NEURON, (), depends[root]) if others else root
        self._neurons.append((neuron, weights, tuple(inputs), bias))
        ops[root], args[root] = (_ADD, (neuron, self._sum(root, others))) if others else (NEURON, ())

    def _uniform(self, nodes: tuple[int, ...]) -> bool:
        return not any(bits & VARYING for bits in set(map(self.depends.__getitem__, nodes)))

    def _sum(self, root: int, pairs: list[tuple[int, int]]) -> int:
        if len(pairs) == 1 and pairs[0][1] == self._one:
            return pairs[0][0]
        args, bits = _halves(pairs), 0
        for arg in args:
            bits |= self.depends[arg]
        return self._part(root, DOT, args, bits)

    def _part(self, root: int, op: object, args: tuple[int, ...], depends: int) -> int:
        self.uses.append(2)
        self.depends.append(depends)
        self.level.append(self.level[root] - 1)
        return self.graph.add(op, args)

    def _pair_up(self) -> None:
        """Let a sum or a difference do a product that only it uses, which halves a simulation's instructions."""
        ops, args, uses, depends = self.graph.ops, self.graph.args, self.uses, self.depends
        for node, op in enumerate(ops):
            if (op is _ADD or op is _SUB) and uses[node]:
                for side in 0, 1:
                    term = args[node][side]
                    if ops[term] is _MUL and uses[term] == 1 and not (depends[term] ^ depends[node]) & VARYING:
                        ops[node], args[node] = _WITH_PRODUCT[op, side], (*args[term], args[node][1 - side])
                        uses[term] = 0
                        break

    def _group(self) -> list[Product]:
        products: dict[tuple[tuple[int, ...], bool], Product] = {}
        for node, weights, inputs, bias in reversed(self._neurons):
            product = products.setdefault((inputs, bias is None), Product(inputs))
            product.nodes.append(node)
            product.weights += weights
            product.biases += [] if bias is None else [bias]
        return list(products.values())


def _halves(pairs: list[tuple[int, int]]) -> tuple[int, ...]:
    left, right = zip(*pairs, strict=True)
    return left + right
