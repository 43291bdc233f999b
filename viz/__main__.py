"""Print the steps of backpropagation through an expression.

usage: python -m viz EXPRESSION [NAME=NUMBER ...] [-o FILE] [--steps FILE]

example: python -m viz "tanh(w*x + b)" w=0.5 x=2 b=-1 -o neuron.html

  -o FILE       also save a drawing (.svg, .png, .pdf, .dot), the interactive page (.html),
                an animation (.gif) or the tables (.tex)
  --steps FILE  also save a slide for each step (.pdf)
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
    paths = {}
    for option in "-o", "--steps":
        if option in arguments[:-1]:
            at = arguments.index(option)
            paths[option], arguments = arguments[at + 1], arguments[:at] + arguments[at + 2 :]
    expression, *assignments = arguments or [""]
    out = evaluate(expression, _variables(assignments))
    out.backward()
    explanation = explain(out, code=False)
    for option, path in paths.items():
        is_explanation = option == "--steps" or path.lower().endswith((".html", ".htm", ".gif", ".tex"))
        (explanation if is_explanation else draw(out)).save(path)
    print(explanation, *(f"\nsaved {path}" for path in paths.values()), sep="\n")


def _variables(assignments: list[str]) -> dict[str, Value]:
    variables: dict[str, Value] = {}
    for assignment in assignments:
        label, _, number = (part.strip() for part in assignment.partition("="))
        name = unicodedata.normalize("NFKC", label)  # as Python's parser spells it
        if assignment in ("-o", "--steps"):
            raise ValueError(f"{assignment} needs the name of a file")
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
