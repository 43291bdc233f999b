"""Reading a graph as a list of statements, each of which makes one variable out of others.

That is possible if the program is straight-line code, and the caller still holds every variable that it assigned.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from autograd import Value
from autograd.arrays.entries import Objects
from autograd.derivatives import reverse_sweep
from autograd.graph import local_derivatives, operands, origin, result, serial
from autograd.interop.dtypes import Floats
from nn.parameters.walking import children
from viz.graph.code import as_typed, assigned
from viz.graph.graph import NumberedGraph
from viz.graph.tree import Part
from viz.variables.grids import as_grid, is_read_from, weights_of_layers

_MOST_VARIABLES = 30
_NOISE = 1e-14  # of the sizes of a gradient's terms, all told


@dataclass(eq=False)
class Variable:
    """`nodes` has the number in the graph of each entry, or -1. Only a computed variable has `code` and a `body`."""

    name: str
    values: Floats
    nodes: np.ndarray
    is_data: bool = False  # plain numbers, which have no gradient
    code: str = ""
    body: list[int] = field(default_factory=list)  # the nodes that its statement made
    inputs: list[Variable] = field(default_factory=list)

    @property
    def in_graph(self) -> list[int]:
        """The nodes of those entries that are in the graph."""
        return [node for node in self.nodes.ravel().tolist() if node >= 0]

    def pick(self, numbers: Mapping[int, float]) -> Floats:
        """Some numbers for the nodes of the graph, in this variable's shape. Any that is missing is 0."""
        return np.array([numbers.get(node, 0.0) for node in self.nodes.ravel().tolist()]).reshape(self.nodes.shape)


class Program:
    """Its `variables` are in the order that they can be computed."""

    def __init__(self, graph: NumberedGraph, variables: list[Variable]) -> None:
        self.graph, self.variables = graph, variables

    @cached_property
    def _gradients(self) -> dict[int, float]:
        """With 0 for each gradient whose terms cancel to within their rounding."""
        graph = self.graph
        bounds = {serial(graph.nodes[root]): abs(graph.gradients[root]) for root in graph.roots}
        order = graph.nodes[graph.leaves :]
        for _ in reverse_sweep(order, bounds, lambda node: [(x, abs(d)) for x, d in local_derivatives(node)]):
            pass
        pairs = enumerate(zip(graph.nodes, graph.gradients, strict=True))
        return {i: gradient for i, (x, gradient) in pairs if abs(gradient) > _NOISE * bounds.get(serial(x), 0.0)}

    def gradient(self, variable: Variable) -> Floats:
        return variable.pick(self._gradients)

    def gradient_name(self, variable: Variable) -> str:
        """Such as ∂L/∂W; but if the backward pass did not start from one number, there is no L to name."""
        return f"∂{self.loss.name}/∂{variable.name}" if self.loss else f"{variable.name}.grad"

    @property
    def loss(self) -> Variable | None:
        graph, root = self.graph, self.variables[-1]
        return root if root.nodes.size == len(graph.roots) == 1 and graph.gradients[graph.roots[0]] == 1 else None


def program_of(graph: NumberedGraph, with_code: bool = True) -> Program | None:
    """The graph as a program with vectors in it; or None if it is no such thing, or is better shown op by op."""
    statements = _statements(graph)
    held = graph.names.variables
    computed = [x for part in statements[:_MOST_VARIABLES] if (x := _computed(graph, part, held))]
    if not 0 < len(computed) == len(statements):
        return None
    variables = [*_leaves(graph, held), *computed]
    numbers = np.concatenate([graph.value, graph.gradients, *(x.values.ravel() for x in variables)])
    if graph.changed or not np.isfinite(numbers).all():  # the ops show where that began
        return None
    owners = {node: variable for variable in variables for node in variable.in_graph}
    has_vectors = any(x.nodes.size > 1 and (x.body or isinstance(held.get(x.name), np.ndarray)) for x in variables)
    if not has_vectors or len(variables) > _MOST_VARIABLES or not owners.keys() >= {*graph.roots}:
        return None

    data: dict[str, Variable] = {}
    for part, variable in zip(statements, computed, strict=True):
        used = {x for node in variable.body for x in graph.inputs[node]}.difference(variable.body)
        if not owners.keys() >= used:
            return None
        variable.code = variable.code if with_code else ""
        variable.inputs = list(dict.fromkeys(owners[x] for x in sorted(used)))
        variable.inputs += [data.setdefault(x.name, x) for x in _data_read(graph, part, variable, held)]
    return Program(graph, [*data.values(), *variables])


def _statements(graph: NumberedGraph) -> list[Part]:
    """The outermost statements, unless there is a loop among them, or a call of a model with several layers."""
    modules = {id(part.subject): part.subject for part in graph.tree.calls if part.kind == "module"}
    if any(children(module) and not hasattr(module, "neurons") for module in modules.values()):
        return []
    part = graph.tree.root
    while len(part.children) == 1 and part.children[0].kind != "statement":
        part = part.children[0]
    if len(part.children) == 1 and any(x.kind == "function" for x in part.children[0].walk()):
        return []  # one box would hide the whole program
    is_straight = part.kind != "iteration" and all(x.kind == "statement" for x in part.children)
    return part.children if is_straight else []


def _variable(graph: NumberedGraph, name: str, grid: Objects) -> Variable:
    nodes = [graph.index.get(id(x), -1) for x in grid.flat]
    values = [
        graph.value[node] if node >= 0 else result(x) if isinstance(x, Value) else float(x)
        for node, x in zip(nodes, grid.flat, strict=True)
    ]
    return Variable(name, np.reshape(values, grid.shape), np.reshape(nodes, grid.shape))


def _computed(graph: NumberedGraph, statement: Part, held: Mapping[str, object]) -> Variable | None:
    """The variable that a statement assigned, if it still holds what that statement made, and nothing else."""
    body, name = statement.nodes(), graph.tree.target_of(statement)
    expression = next(iter(assigned(statement.subject)), None)
    if not isinstance(expression, ast.expr) or (grid := as_grid(held.get(name))) is None:
        return None
    variable = _variable(graph, name, grid)
    nodes = variable.in_graph
    if not nodes or len(set(nodes)) < len(nodes) or not set(nodes) <= set(body):
        return None
    if not set(nodes).isdisjoint(x for node in body for x in graph.inputs[node]):
        return None  # its entries feed each other, so their gradients are not the vector's
    variable.body = sorted(body)
    variable.code = as_typed(graph.tree.call_of[statement.subject].code, expression) or ast.unparse(expression)
    return variable


def _leaves(graph: NumberedGraph, held: Mapping[str, object]) -> Iterator[Variable]:
    """A leaf may be in several lists. It goes to the variable that it was made for, or else to the largest."""
    grids = {name: grid for name, thing in held.items() if (grid := as_grid(thing)) is not None}
    grids = {name: grid for name, grid in grids.items() if any(id(x) in graph.index for x in grid.flat)}
    weights = dict(weights_of_layers({name: x for name, x in held.items() if graph.names.is_called(x)}))
    found = [_variable(graph, name, grid) for name, grid in (grids | weights).items()]
    made_for: dict[str, set[int]] = defaultdict(set)
    for node in range(graph.leaves):
        made_for[graph.tree.context(*origin(graph.nodes[node]).in_user_code()).container].add(node)

    def preference(x: Variable) -> tuple[bool, int]:
        return x.name in weights or int(x.nodes.max()) in made_for[x.name], x.nodes.size

    taken: set[int] = set()
    for variable in sorted(found, key=preference, reverse=True):
        nodes = variable.in_graph
        if nodes and max(nodes) < graph.leaves and len(set(nodes)) == len(nodes) and taken.isdisjoint(nodes):
            taken.update(nodes)
            yield variable


def _data_read(graph: NumberedGraph, statement: Part, made: Variable, held: Mapping[str, object]) -> Iterator[Variable]:
    """The plain numbers that a statement names. They may have changed since, so its ops must be seen to have them."""
    constants: dict[object, list[float]] = defaultdict(list)  # of each op at each place in the code, in order
    for node in map(graph.nodes.__getitem__, made.body):
        source = node.source
        place = node.op, id(source.call.code), source.offset
        constants[place] += [number for x, number in zip(*operands(node), strict=True) if x is None]
    names = [x for x in ast.walk(statement.subject) if isinstance(x, ast.Name)]
    local = {x.id for x in names if isinstance(x.ctx, ast.Store)}  # such as the index of a comprehension
    for name in dict.fromkeys(x.id for x in names if x.id not in local):
        grid = as_grid(held.get(name))
        if grid is not None and not any(isinstance(x, Value) for x in grid.flat):
            variable = _variable(graph, name, grid)
            variable.is_data = True
            if any(is_read_from(variable.values, np.array(seen)) for seen in constants.values()):
                yield variable
