"""Print the steps of backpropagation through an expression.

usage: python -m viz EXPRESSION [NAME=NUMBER ...] [-o FILE]

example: python -m viz "tanh(w*x + b)" w=0.5 x=2 b=-1 -o neuron.html

  -o FILE  also save a drawing (.svg, .png, .pdf, .dot) or the interactive page (.html)
"""

import sys
import unicodedata

from autograd import Value
from viz import draw, explain
from viz.expression import evaluate


def main(arguments: list[str]) -> None:
    """Run the command. It does without argparse, which would take `-x^2` for an option."""
    if not arguments or {"-h", "--help"}.intersection(arguments):
        print(__doc__)
        return
    path = None
    if "-o" in arguments[:-1]:
        at = arguments.index("-o")
        path, arguments = arguments[at + 1], arguments[:at] + arguments[at + 2 :]
    expression, *assignments = arguments or [""]
    out = evaluate(expression, _variables(assignments))
    out.backward()
    explanation = explain(out)
    if path:
        (explanation if path.lower().endswith((".html", ".htm")) else draw(out)).save(path)
    print(explanation, *([f"\nsaved {path}"] if path else []), sep="\n")


def _variables(assignments: list[str]) -> dict[str, Value]:
    variables: dict[str, Value] = {}
    for assignment in assignments:
        label, _, number = (part.strip() for part in assignment.partition("="))
        name = unicodedata.normalize("NFKC", label)  # as Python's parser spells it
        if assignment == "-o":
            raise ValueError("-o needs the name of a file")
        if not name.isidentifier() or not number:
            raise ValueError(f"expected NAME=NUMBER, but got {assignment!r}; is the expression in quotes?")
        if name in variables:
            raise ValueError(f"{name} is given twice")
        try:
            variables[name] = Value(evaluate(number, {}).data, label)
        except ValueError:
            raise ValueError(f"the value of {name} must be a number, but is {number!r}") from None
    return variables


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        main(sys.argv[1:])
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
