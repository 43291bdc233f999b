"""The words for a part of the tree, taken from the code."""

import ast
from collections import Counter
from collections.abc import Sequence
from typing import Any

from nn import Layer, Neuron
from nn.layers.dense import activation_name
from viz import text
from viz.graph.code import as_typed
from viz.graph.graph import NumberedGraph
from viz.graph.tree import Part

_LONGEST_CODE = 48


def name(graph: NumberedGraph, part: Part, inside: Part | None = None) -> str:
    """What a call or a statement is called. Within the module call `inside`, that module's name is left off."""
    if part.kind == "module":
        outer = next((x for x in [inside, *inside.ancestors()] if x.kind == "module"), None) if inside else None
        whole = graph.names.of_module(part.subject)
        return whole.removeprefix(graph.names.of_module(outer.subject) + ".") if outer else whole
    if part.kind == "statement":
        return statement(graph, part)
    return text.label(part.subject.co_name.replace("<module>", "script")) if part.is_call and part.subject else ""


def statement(graph: NumberedGraph, part: Part) -> str:
    """The code of a statement, on one line."""
    tree = part.subject
    if isinstance(tree, ast.Call):
        return text.label(ast.unparse(tree.func))
    shown: Any = (
        getattr(tree, "test", None)
        or getattr(tree, "iter", None)
        or (tree.value if isinstance(tree, ast.Return) else tree)
    )
    typed = as_typed(graph.tree.call_of[part.subject].code, shown)
    return text.label(typed or " ".join(ast.unparse(shown).split()), 60)


def noun(graph: NumberedGraph, part: Part) -> str:
    """What to call one of the repeats of a part."""
    if graph.tree.is_sequence(part):
        return "step"
    top = graph.tree.root.chain()
    is_outermost = all(x in top or x.kind == "statement" for x in part.ancestors())
    return "sample" if is_outermost and part.kind != "function" else "call" if part.is_call else "item"


def repeat(graph: NumberedGraph, part: Part) -> str:
    """Such as `step 3`, if a part has repeats."""
    return f"{noun(graph, part)} {part.ordinal}" if part.kind != "op" and len(graph.tree.repeats(part)) > 1 else ""


def titles(
    graph: NumberedGraph, part: Part, inside: Part | None = None, numbered: bool = True, with_code: bool = True
) -> tuple[str, str]:
    """A title and a subtitle for a part, from it and from what it amounts to."""
    chain = part.chain()
    if part.parent is None:  # whatever called the user's code is no part of it
        chain = chain[max(i for i, x in enumerate(chain) if x.is_call) :]
    call = next((x for x in chain if x.is_call and x.subject), None)
    number = repeat(graph, part) if numbered else ""
    target = text.label(graph.tree.target_of(part))
    if call is None:
        code = next((statement(graph, x) for x in chain if x.kind == "statement" and with_code), "")
        sizes = Counter[str]()
        for inner in _nearest_calls(chain[-1]):
            sizes[name(graph, inner, inside)] += inner.node - next(x.node for x in inner.walk() if x.kind == "op") + 1
        if sizes and (
            not 0 < len(code) <= _LONGEST_CODE or code.endswith("…")
        ):  # then what it calls says more than the start of it
            code = f"{target} = " * bool(target) + ", ".join(each for each, _ in sizes.most_common(2))
        return (
            (number, code)
            if number
            else (code or target or ("loop" if part.kind == "iteration" else text.count(len(part.nodes()), "op")), "")
        )
    title, about = name(graph, call, inside), module_summary(call.subject) if call.kind == "module" else ""
    if number:
        return (title, number) if number.startswith("call") else (number, title)
    return (f"{target} = {title}", "") if target and call.kind != "module" else (title, about * (about != title))


def _nearest_calls(part: Part) -> list[Part]:
    return [x for child in part.children for x in ([child] if child.is_call else _nearest_calls(child))]


def module_summary(module: object) -> str:
    """A module in a few words."""
    if isinstance(module, Layer):
        first = module.neurons[0]
        return f"{len(first.w)} → {len(module.neurons)} {text.label(activation_name(first.activation))}"
    return text.label(activation_name(module.activation) if isinstance(module, Neuron) else type(module).__name__)


def marks(graph: NumberedGraph, nodes: Sequence[int]) -> str:
    """Units that are off or saturated, and the first NaN."""
    found = Counter(filter(None, map(graph.mark, nodes)))
    units = Counter(graph.nodes[node].op for node in nodes) if found else Counter()
    of = {"off": units["relu"], "saturated": units["tanh"] + units["sigmoid"]}
    return ", ".join(
        mark if of.get(mark, 0) <= 1 else f"{amount:,} of {of[mark]:,} {mark}" for mark, amount in found.items()
    )
