"""Rolling repeated code back up. The nodes that one expression made, over all its runs, form a group.

Groups that depend on each other in a circle form a loop. Any other group can run all at once.
"""

import heapq
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from autograd.compiler.ir.graph import VECTOR, Graph
from autograd.reductions import DOT, TAKE

_MOST_GROUPS = 600  # each costs machine code, so beyond this only the op counts, and not the place in the code
_SMALLEST_PRODUCT = 4  # multiplications


@dataclass(eq=False)
class Group:
    """Nodes that one instruction computes."""

    op: Any
    nodes: list[int] = field(default_factory=list)
    needs: set[int] = field(default_factory=set)  # other groups, by number
    rounds: list[int] | None = None  # in a loop, that of each node

    # For a matrix product, or a lookup in a table: the vectors of the matrix. Each of `nodes` is then the first
    # of the column of results for one input.
    matrix: tuple[int, ...] = ()


@dataclass
class Grouping:
    """Groups in an order in which they can run. Each item is the body of a loop, or one group that is in none."""

    order: list[list[Group]]
    columns: dict[int, list[int]]  # by their first nodes
    operand: dict[int, int]  # what the matrix is applied to, for the first node of a column


def group(graph: Graph) -> Grouping:
    """Sort the computed nodes of a graph into groups."""
    for by_site in True, False:
        matrices, columns, operand = _find_matrices(graph, _SMALLEST_PRODUCT if by_site else len(graph) // 20)
        groups = _sort_nodes(graph, matrices, columns, by_site)
        if len(groups) <= _MOST_GROUPS:
            break
    order = []
    for members in _components(groups):
        body = sorted((groups[g] for g in members), key=lambda each: graph.sites.order(graph.site[each.nodes[0]]))
        if len(members) > 1 or members[0] in body[0].needs:
            _assign_rounds(graph, body, columns)
        order.append(body)
    return Grouping(order, columns, operand)


def _find_matrices(
    graph: Graph, smallest: int
) -> tuple[dict[int, tuple[int, ...]], dict[int, list[int]], dict[int, int]]:
    """Dots of one input with several vectors of weights are a column of a product, and so for `take` with one index."""
    ops, args, varying = graph.ops, graph.args, graph.varying
    given = {node for node, op in enumerate(ops) if op is VECTOR and all(map(graph.payload.__contains__, args[node]))}
    found: dict[tuple[Any, int], tuple[list[int], list[int]]] = {}
    for node, op in enumerate(ops):
        if op is DOT or op is TAKE:
            a, b = args[node]
            if op is DOT and not varying[b] and (varying[a] or a not in given):
                a, b = b, a
            if not varying[a] and (varying[b] or a in given):
                vectors, nodes = found.setdefault((op, b), ([], []))
                vectors.append(a)
                nodes.append(node)
    positions: dict[tuple[Any, tuple[int, ...]], list[tuple[int, list[int]]]] = {}
    for (op, b), (vectors, nodes) in found.items():
        for length in dict.fromkeys(len(args[a]) for a in vectors):  # one index may serve tables of several lengths
            chosen = [i for i, a in enumerate(vectors) if len(args[a]) == length]
            positions.setdefault((op, tuple(vectors[i] for i in chosen)), []).append((b, [nodes[i] for i in chosen]))
    matrices, columns, operand = {}, {}, {}
    for (_, matrix), uses in positions.items():
        if len(matrix) * len(uses) * len(args[matrix[0]]) >= smallest:
            for b, nodes in uses:
                matrices[nodes[0]], columns[nodes[0]], operand[nodes[0]] = matrix, nodes, b
    return matrices, columns, operand


def _sort_nodes(
    graph: Graph, matrices: dict[int, tuple[int, ...]], columns: dict[int, list[int]], by_site: bool
) -> list[Group]:
    """The layers of a network run the same code, so a node's key includes the latest product that it follows."""
    groups: list[Group] = []
    numbers: dict[Hashable, int] = {}
    first_of = {node: nodes[0] for nodes in columns.values() for node in nodes}
    group_of, follows = [-1] * len(graph), [-1] * len(graph)
    within: dict[int, set[int]] = {}  # the groups of a vector's members
    for node, (op, args, site, varying) in enumerate(
        zip(graph.ops, graph.args, graph.site, graph.varying, strict=True)
    ):
        if not args:
            continue
        latest = -1
        for arg in args:
            if follows[arg] > latest:
                latest = follows[arg]
        follows[node] = latest
        if op is VECTOR:
            within[node] = set(map(group_of.__getitem__, args))
            continue
        first = first_of.get(node)
        if first is None:
            key: Hashable = (op, site, varying, latest) if by_site else (op, varying)
        else:
            key = op, graph.site[first] * by_site, varying, matrices[first] if first == node else None
        number = numbers.setdefault(key, len(groups)) if first is None or first == node else group_of[first]
        if number == len(groups):
            groups.append(Group(op, matrix=matrices.get(node, ())))
        group_of[node], mine = number, groups[number]
        if first is not None:
            follows[node] = number
        if first is None or first == node:
            mine.nodes.append(node)
        for arg in args:
            if arg in within:
                mine.needs |= within[arg]
            else:
                mine.needs.add(group_of[arg])
    for each in groups:
        each.needs.discard(-1)
    return groups


def _components(groups: list[Group]) -> Iterator[list[int]]:
    """The strongly connected components, each after those that it needs, and otherwise in the order of the code."""
    reach = [sum(1 << g for g in each.needs) | 1 << number for number, each in enumerate(groups)]
    for middle in range(len(groups)):  # Warshall's transitive closure, on rows of bits
        through = reach[middle]
        reach = [row | through if row >> middle & 1 else row for row in reach]
    components: dict[int, list[int]] = {}
    for number, row in enumerate(reach):
        components.setdefault(row, []).append(number)
    waiting, done = [(members[0], row, members) for row, members in components.items()], 0
    blocked: list[tuple[int, int, list[int]]] = []
    while waiting:
        item = _, row, members = heapq.heappop(waiting)
        mine = sum(1 << g for g in members)
        if row & ~(done | mine):
            blocked.append(item)
            continue
        done |= mine
        yield members
        while blocked:
            heapq.heappush(waiting, blocked.pop())


def _assign_rounds(graph: Graph, body: list[Group], columns: dict[int, list[int]]) -> None:
    """Give each node the earliest round in which its arguments are ready. Time counts the turns of all rounds."""
    ops, args, turns = graph.ops, graph.args, len(body)
    turn_of = {node: turn for turn, each in enumerate(body) for node in each.nodes}
    time: dict[int, int] = {}
    for node in sorted(turn_of):
        ready = -1
        for arg in args[node]:
            if arg not in time and ops[arg] is VECTOR:
                time[arg] = max([time.get(member, -1) for member in args[arg]])
            if time.get(arg, -1) > ready:
                ready = time[arg]
        time[node] = now = ready + 1 + (turn_of[node] - ready - 1) % turns
        if node in columns:
            time.update(dict.fromkeys(columns[node], now))
    for each in body:
        each.nodes.sort(key=time.__getitem__)
        each.rounds = [time[node] // turns for node in each.nodes]
