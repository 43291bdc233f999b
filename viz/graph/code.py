"""Reading the user's source: the statement that an expression is in, and the loops around it."""

import ast
import itertools
import warnings
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from autograd.source import Span, lines_of, text_at

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


class Context(NamedTuple):
    """What surrounds one expression, within its function."""

    levels: tuple[ast.AST, ...]  # outermost first: loops, the statement, and then comprehensions
    statement: ast.stmt | None = None
    expression: ast.AST | None = None
    name: str = ""  # the variable that is given the expression's value
    container: str = ""  # or the one that is given a list of such
    is_item: bool = False  # of that list, as opposed to a step on the way to one


def context(code: CodeType, span: Span) -> Context:
    """The context of a span. With no source text, it is empty."""
    lines = lines_of(code)
    return _context(_parsed("".join(lines)), span)


@lru_cache(maxsize=64)
def _parsed(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError, ValueError:
        return ast.Module([], [])


def _context(module: ast.Module, span: Span) -> Context:
    path: list[ast.AST] = [module]
    while inner := next((x for x in _positioned_children(path[-1]) if _covers(x, span)), None):
        path.append(inner)
    statement = next((x for x in reversed(path) if isinstance(x, ast.stmt)), None)
    scope = max((i for i, x in enumerate(path[:-1]) if isinstance(x, _SCOPES)), default=0)
    levels = [
        x
        for x, child in zip(path[scope:], [*path[scope + 1 :], None], strict=True)
        if x is statement or _repeats(x, child)
    ]
    names = assigned(statement) if statement in levels else {}
    container = next((names[x] for x in path if x in names), "")
    around = itertools.dropwhile(lambda x: x not in names, path[:-1])
    is_item = all(isinstance(x, (*_COMPREHENSIONS, ast.List, ast.Tuple)) for x in around)
    return Context(tuple(levels), statement, path[-1], names.get(path[-1], ""), container, is_item)


def _positioned_children(node: ast.AST) -> list[ast.AST]:
    children = ast.iter_child_nodes(node)
    return [x for child in children for x in ([child] if hasattr(child, "lineno") else _positioned_children(child))]


def _covers(node: ast.AST, span: Span) -> bool:
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)  # type: ignore[attr-defined]
    if span.column is None:
        return isinstance(node, ast.stmt) and start[0] <= span.line <= end[0]
    return bool(start <= (span.line, span.column) and (span.end_line, span.end_column) <= end)


def _repeats(node: ast.AST, child: ast.AST | None) -> bool:
    """Whether `node` is a loop that runs `child` each time round."""
    if isinstance(node, (ast.For, ast.While)):
        return child in node.body
    return isinstance(node, _COMPREHENSIONS) and child is not None and child is not node.generators[0].iter


def assigned(statement: ast.AST | None) -> dict[ast.AST, str]:
    """The name that a statement gives to each expression."""
    if isinstance(statement, ast.AugAssign):
        return {statement: ast.unparse(statement.target)}
    if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or statement.value is None:
        return {}
    target, value = statement.targets[-1] if isinstance(statement, ast.Assign) else statement.target, statement.value
    if isinstance(target, ast.Tuple):
        pairs = zip(target.elts, value.elts, strict=False) if isinstance(value, ast.Tuple) else ()
        return {part: ast.unparse(name) for name, part in pairs}
    return {value: ast.unparse(target).removeprefix("self.")}


def as_typed(code: CodeType, node: ast.expr | ast.stmt) -> str | None:
    """The source of a node that is on one line, and so has no comment in it."""
    if node.lineno != node.end_lineno:
        return None
    return text_at(code, Span(node.lineno, node.lineno, node.col_offset, node.end_col_offset))


def has_text(statement: ast.stmt) -> bool:
    """Whether a statement holds any string but the label of a Value."""
    calls = [x for x in ast.walk(statement) if isinstance(x, ast.Call) and ast.unparse(x.func).endswith("Value")]
    labels = {part for call in calls for label in [*call.args[1:], *call.keywords] for part in ast.walk(label)}
    return any(isinstance(getattr(x, "value", 0), (str, bytes)) and x not in labels for x in ast.walk(statement))


def text_of(code: CodeType, statement: ast.stmt) -> tuple[int, int, list[str]]:
    """A statement's first line number, its indentation, and its lines with no comments. Of a block, just the head."""
    body = getattr(statement, "body", None)
    heads = (
        [x for x in _positioned_children(statement) if not isinstance(x, (ast.stmt, ast.excepthandler))]
        if body
        else [statement]
    )
    last = max(heads or [statement], key=lambda x: (x.end_lineno, x.end_col_offset))
    end, end_column = (last.end_lineno, last.end_col_offset) if heads else (statement.lineno, None)  # type: ignore[attr-defined]
    lines = [line.encode() for line in lines_of(code)[statement.lineno - 1 : end]]
    lines[-1] = lines[-1][:end_column] + b":" * bool(body and heads)
    lines[0] = b" " * statement.col_offset + lines[0][statement.col_offset :]
    strings = [
        x
        for x in ast.walk(statement)
        if isinstance(x, ast.JoinedStr) or isinstance(getattr(x, "value", 0), (str, bytes))
    ]
    for number, line in enumerate(lines):
        marks = (i for i, byte in enumerate(line) if byte == ord("#"))
        at = statement.lineno + number
        comment = next((i for i in marks if not any(_covers(x, Span(at, at, i, i + 1)) for x in strings)), None)
        lines[number] = line[:comment].rstrip()
    return statement.lineno, statement.col_offset, [line.decode(errors="replace") for line in lines]
