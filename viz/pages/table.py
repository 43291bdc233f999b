"""The passes through a graph as tables, in plain text or LaTeX."""

import unicodedata
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from autograd import Step, Value, forward_steps, steps
from autograd.graph import operands, result
from viz import text
from viz.graph import formula
from viz.graph.graph import NumberedGraph
from viz.variables.program import Program
from viz.variables.steps import Line, backward, forward

_GREEK = {  # the letters that LaTeX has commands for
    letter: f"$\\{name.title() if letter.isupper() else name}$"
    for letter in "αβγδζηθικλμνξπρστυχψωΓΔΘΛΞΠΣΥΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
}
_LATEX = {
    "·": r"$\cdot$", "×": r"$\times$", "−": "$-$", "≤": r"$\le$", "≥": r"$\ge$", "≠": r"$\ne$", "<": "$<$", ">": "$>$",
    **_GREEK, "φ": r"$\varphi$", "ε": r"$\varepsilon$", "*": "{*}", "…": r"\ldots{}", "^": r"\^{}",
    "∂": r"$\partial$", "⊙": r"$\odot$", "ᵀ": r"$^\top$", "²": "$^2$",
    "~": r"\~{}", "\\": r"\textbackslash{}", "[": "{[}", "]": "{]}", "|": "$|$",
    **{c: "\\" + c for c in "&%$#_{}"},
}  # fmt: skip


class _Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    words: int  # columns of text; the rest are numbers


class Tables:
    """In forward mode if there is a Value to go `by`, and else in reverse mode."""

    def __init__(self, graph: NumberedGraph, by: Value | None) -> None:
        self._graph, self._by = graph, by

    @cached_property
    def _names(self) -> dict[int, str]:
        """Formulas need a different name for every Value."""
        graph = self._graph
        given = [graph.names.of(node) or "out" * (node in graph.roots) for node in range(len(graph.nodes))]
        taken, seen = Counter(given), Counter[str]()
        for node, name in enumerate(list(given)):
            stem = f"{name}#" if name else "v" if node >= graph.leaves else "in"
            while not given[node] or taken[given[node]] > (given[node] == name):
                seen[stem] += 1
                given[node] = f"{stem}{seen[stem]}"
        return dict(zip(map(id, graph.nodes), given, strict=True))

    def _terms(self, node: Value) -> list[str]:
        return [
            text.number(number, 6) if x is None else self._names[id(x)]
            for x, number in zip(*operands(node), strict=True)
        ]

    def _rows(self, records: list[Step], is_forward: bool) -> list[list[str]]:
        rules: dict[int, list[tuple[Value, tuple[str, ...]]]] = {}
        rows = []
        for step in records:
            if id(node := step.node) not in rules:
                spelled = formula.partials(node, [[*self._terms(node), self._names[id(node)]]])
                rules[id(node)] = list(zip(node.inputs, spelled, strict=True))
            _, (rule,) = rules[id(node)].pop(next(i for i, (x, _) in enumerate(rules[id(node)]) if x is step.input))
            ends = [self._names[id(x)] for x in (node, step.input)]
            rows.append([*(ends[::-1] if is_forward else ends), rule, *map(text.number, step[2:])])
        return rows

    def _tables(self) -> list[_Table]:
        graph, names = self._graph, self._names
        root, leaves = graph.nodes[graph.roots[0]], graph.nodes[: graph.leaves]
        values = [[names[id(x)], "", text.number(value)] for x, value in zip(leaves, graph.value, strict=False)]
        values += [
            [names[id(x)], formula.expression(x, self._terms(x)), text.number(result(x))]
            for x in graph.nodes[graph.leaves :]
        ]
        header = [
            "from",
            "to",
            "rule",
            "upstream" if self._by is None else "tangent",
            "× local",
            "= contribution",
            "total",
        ]
        passes = f"reverse mode takes 1 pass for all, and forward mode {len(leaves)}"
        if self._by is None:
            second = _Table("Backward", header, self._rows(steps(root), False), 3)
        else:
            second = _Table(
                f"Tangents with respect to {names[id(self._by)]}",
                header,
                self._rows(forward_steps(root, self._by), True),
                3,
            )
        gradients = [
            [names[id(x)], text.number(derivative)] for x, derivative in zip(leaves, graph.gradients, strict=False)
        ]
        third = _Table(f"Gradients of {names[id(root)]} ({passes})", ["with respect to", "gradient"], gradients, 1)
        return [_Table("Forward", ["name", "is", "value"], values, 2), second, third]

    def plain(self) -> str:
        return "\n\n".join(map(_aligned, self._tables()))

    def latex(self) -> str:
        """Some `tabular`s, to be `\\input` into a document."""
        return "\n".join(
            f"\\par\\noindent\\textbf{{{_in_latex([title])}}}\\par\n"
            + f"\\begin{{tabular}}{{{'l' * words}{'r' * (len(header) - words)}}}\n"
            + f"{_in_latex(header)} \\\\ \\hline\n"
            + "".join(f"{_in_latex(row)} \\\\\n" for row in rows)
            + "\\end{tabular}\\par\\medskip\n"
            for title, header, rows, words in self._tables()
        )


class MatrixTables:
    """The same for a program with vectors: a row for each equation, beside its numbers."""

    def __init__(self, program: Program) -> None:
        self._passes = {"Forward": list(forward(program)), "Backward": list(backward(program))}

    def plain(self) -> str:
        return "\n\n".join("\n".join([title, *map(_with_numbers, lines)]) for title, lines in self._passes.items())

    def latex(self) -> str:
        """A paragraph for each equation, to be `\\input` into a document."""
        parts = []
        for title, lines in self._passes.items():
            parts.append(f"\\par\\noindent\\textbf{{{title}}}\\par")
            for line in lines:
                rows = " \\\\ ".join(map(_in_latex, line.cells))
                grid = f"\\begin{{tabular}}{{{'r' * len(line.cells[0])}}}{rows}\\end{{tabular}}"
                parts.append(
                    f"\\noindent {_in_latex([line.equation])}: $\\left[\\mbox{{{grid}}}\\right]$\\par\\smallskip"
                )
        return "\n".join(parts) + "\n"


def _with_numbers(line: Line) -> str:
    widths = [max(map(len, column)) for column in zip(*line.cells, strict=True)]
    rows = ["  ".join(map(str.rjust, row, widths)) for row in line.cells]
    return "\n".join([f"  {line.equation}", *(f"      {row}" for row in rows)])


def _in_latex(cells: list[str]) -> str:
    return " & ".join("".join(_LATEX.get(c, c) for c in cell) for cell in cells)


def _aligned(table: _Table) -> str:
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if i < table.words else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in [table.header, ["-" * width for width in widths], *table.rows]
    ]
    return "\n".join([table.title, *lines])
