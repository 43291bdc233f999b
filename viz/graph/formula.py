"""Ops and their derivatives in symbols. A derivative's formula is the graph that its partial builds."""

from collections.abc import Callable, Sequence
from typing import Any

from autograd import Value, rules
from autograd.custom import CustomOp
from autograd.graph import operands, result, rule
from autograd.value import as_value
from viz import text

# How tightly each notation binds.
_COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(6)
_INFIX = {
    "add": ("+", _SUM), "sub": ("−", _SUM), "mul": ("·", _PRODUCT), "times": ("·", _PRODUCT), "div": ("/", _PRODUCT),
    "lt": ("<", _COMPARISON), "le": ("≤", _COMPARISON), "gt": (">", _COMPARISON), "ge": ("≥", _COMPARISON),
    "equal": ("=", _COMPARISON), "ne": ("≠", _COMPARISON), "half_step": (">", _COMPARISON),
    "mod": ("mod", _PRODUCT), "and": ("and", _COMPARISON), "or": ("or", _COMPARISON),
}  # fmt: skip
_SIGNS = {name: symbol for name, (symbol, _) in _INFIX.items()} | {"mul": "×", "times": "×", "div": "÷", "pow": "^"}
_FUNCTIONS = {"normal_cdf": "Φ", "normal_pdf": "φ"}
_LONGEST = 6  # terms of a wide op on a box
MOST_TERMS = 20  # and in a formula
_DEEPEST = 12

UNKNOWN = "(not shown: this rule is not written with ops, so it cannot be differentiated again either)"

# The same slopes as in the table, without its care for tails and corners.
_TEXTBOOK: dict[Any, Callable[..., list[Any]]] = {
    rules.tanh: lambda x, out: [1 - out**2],
    rules.sigmoid: lambda x, out: [out * (1 - out)],
    rules.power: lambda a, b, out: [b * rules.power(a, b - 1), out * as_value(a).log()],
    rules.atan2: lambda a, b, out: [b / (a**2 + b**2), -a / (a**2 + b**2)],
}

Term = tuple[str, int]


def sign(node: Value) -> str:
    """A node's op as its box shows it, with any plain numbers in place: `× 3`, `1 − (·)`, `tanh`."""
    name, (sources, numbers) = str(node.op), operands(node)
    symbol = None if isinstance(rule(node), CustomOp) else _SIGNS.get(name)
    terms = ["·" if source is not None else text.number(x, 6) for source, x in zip(sources, numbers, strict=True)]
    if (
        set(terms) == {"·"}
        or len(terms) > _LONGEST
        or (name == "dot" and set(terms[:-1]) == {"·"} and terms[-1] == "1")
    ):
        return symbol or text.label(name)
    if symbol is None:
        return f"{text.label(name)}({', '.join(terms)})"
    left, right = terms
    return f"{symbol} {right}" if left == "·" else f"{symbol} {left}" if symbol in "+×" else f"{left} {symbol} (·)"


def symbol(node: Value) -> str:
    """A node's op, as briefly as can be."""
    return text.label(node.op) if isinstance(rule(node), CustomOp) else _SIGNS.get(str(node.op), str(node.op))


def expression(node: Value, terms: Sequence[str]) -> str:
    """A node's op, applied to `terms`."""
    return _apply(node, [_atom(term) for term in terms])[0]


def partials(node: Value, spellings: Sequence[Sequence[str]], symbolic: Sequence[bool] = ()) -> list[tuple[str, ...]]:
    """The rule for each input that is a Value, once in each spelling: terms for the operands and then the result."""
    sources, numbers = operands(node)
    sources = [node if wanted else None for wanted in symbolic] or sources  # whether to treat each as a Value
    symbols = [Value(x) for x in (*numbers, result(node))]
    names = [dict(zip(symbols, terms, strict=True)) for terms in spellings]
    given = [x if source is None else symbol for source, x, symbol in zip(sources, numbers, symbols, strict=False)]
    try:
        found = rule(node).partials_at(sources, tuple(given), symbols[-1])
    except TypeError:  # a custom partial that runs only on floats has no graph to read
        return [(UNKNOWN,) * len(spellings) for source in sources if source is not None]
    if rule(node) in _TEXTBOOK:
        found = _TEXTBOOK[rule(node)](*given, symbols[-1])
    wanted = [derivative for source, derivative in zip(sources, found, strict=True) if source is not None]
    return [tuple(_write(derivative, spelling)[0] for spelling in names) for derivative in wanted]


def _write(x: Value | float, names: dict[Value, str], depth: int = 0) -> Term:
    if not isinstance(x, Value):
        return _atom(text.number(x, 6))
    if x in names or x.op is None or depth > _DEEPEST:
        return _atom(names.get(x) or text.number(x.data))
    return _apply(
        x, [_write(n if source is None else source, names, depth + 1) for source, n in zip(*operands(x), strict=True)]
    )


def _atom(term: str) -> Term:
    return term, _SIGN if term.startswith("-") else _SUM if " " in term else _ATOM


def _apply(node: Value, terms: list[Term]) -> Term:
    name = "" if isinstance(rule(node), CustomOp) else node.op
    if name in _INFIX:
        symbol, binding = _INFIX[name]
        right = _bracketed(terms[1], _POWER if terms[1][1] == _SIGN else binding + (symbol not in "+·"))
        written = f"{_bracketed(terms[0], binding)} {symbol} {right}"
        return (f"[{written}]", _ATOM) if binding == _COMPARISON else (written, binding)
    if name == "pow":
        return (
            terms[0] if terms[1][0] == "1" else (f"{_bracketed(terms[0], _ATOM)}^{_bracketed(terms[1], _ATOM)}", _POWER)
        )
    if name == "nonzero":
        return terms[0]
    if name == "neg":
        return f"−{_bracketed(terms[0], _POWER)}", _SIGN
    if name == "step":
        return f"[{terms[0][0]} > 0]", _ATOM
    if name == "dot":
        pairs = zip(terms, terms[len(terms) // 2 :], strict=False)
        return _joined(
            " + ", [f"{_bracketed(a, _POWER)}·{_bracketed(b, _POWER)}".removesuffix("·1") for a, b in pairs]
        ), _SUM
    if name == "sum":
        return _joined(" + ", [_bracketed(term, _POWER) for term in terms]), _SUM
    return f"{_FUNCTIONS.get(str(name)) or text.label(node.op)}({_joined(', ', [term for term, _ in terms])})", _ATOM


def _bracketed(term: Term, at_least: int) -> str:
    return term[0] if term[1] >= at_least else f"({term[0]})"


def _joined(between: str, terms: list[str]) -> str:
    return between.join(terms if len(terms) <= MOST_TERMS else [*terms[:2], "…", terms[-1]])
