"""Reading a typed expression. It is parsed and walked against a list of what is allowed, and never executed."""

import ast
import difflib
import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

import autograd
from autograd import Value
from autograd.op import OPS
from autograd.value import as_value

MAX_LENGTH = 300

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: OPS["add"], ast.Sub: OPS["sub"], ast.Mult: OPS["mul"], ast.Div: OPS["div"], ast.Pow: OPS["pow"],
    ast.USub: OPS["neg"], ast.UAdd: operator.pos,
    ast.Lt: OPS["lt"], ast.LtE: OPS["le"], ast.Gt: OPS["gt"], ast.GtE: OPS["ge"],
}  # fmt: skip
_ALIASES: dict[str, Any] = {"max": OPS["maximum"], "min": OPS["minimum"], "ln": OPS["log"]}
_CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan}

# Each function, and how many arguments it can take.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], tuple[int, ...]]] = {
    name: (function, (len(function.partials),))
    for name, function in (OPS | _ALIASES).items()
    if name in (*autograd.__all__, "abs", *_ALIASES)
}
_FUNCTIONS |= {"leaky_relu": (autograd.leaky_relu, (1, 2)), "clip": (autograd.clip, (3,))}


def evaluate(expression: str, variables: dict[str, Value]) -> Value:
    """The Value of `expression`, or a ValueError of one line."""
    if len(expression) > MAX_LENGTH:
        raise ValueError(f"the expression has {len(expression):,} characters, and the limit is {MAX_LENGTH}")
    try:
        with warnings.catch_warnings(action="ignore"):  # Python's advice on its own syntax
            tree = ast.parse(" ".join(expression.split()).replace("^", "**"), mode="eval")
    except SyntaxError as error:
        hint = "give only the right-hand side" if "=" in expression else "write it like 2*x + sin(y)^2"
        raise ValueError(f"cannot read {expression!r}: {error.msg}; {hint}") from None
    return as_value(_walk(tree.body, variables))


def _walk(node: ast.expr, variables: dict[str, Value]) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return float(number)
        case ast.Name(id=name):
            if name not in variables and name not in _CONSTANTS:
                raise ValueError(f"{name} has no value: add one, as in {name}=1.5")
            return variables.get(name, _CONSTANTS.get(name))
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_walk(operand, variables))
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_walk(left, variables), _walk(right, variables))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
            if name not in _FUNCTIONS:
                near = difflib.get_close_matches(name, _FUNCTIONS, 1)
                hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(sorted(_FUNCTIONS))}"
                raise ValueError(f"unknown function {name}: {hint}")
            function, counts = _FUNCTIONS[name]
            if len(args) not in counts:
                raise ValueError(f"{name} takes {' or '.join(map(str, counts))} argument(s), but got {len(args)}")
            return function(*(_walk(arg, variables) for arg in args))
    raise ValueError(f"{ast.unparse(node)} is not allowed: use numbers, variables, + - * / ^, < > and functions")
