"""Whatever runs a program, its drawing and its page are those of a script."""

import json
import os
import textwrap

import nbclient
import nbformat
import pytest
from helpers import python

NEURON = [
    "import viz\nfrom autograd import Value",
    "x, w, b = Value(2.0), Value(0.5), Value(-0.3)\nh = (w * x + b).tanh()",
    "loss = (h - 1) ** 2",
]
RECURRENT = [
    "import viz\nfrom autograd import Value\nfrom mine.cells import step",
    "def error(y, target):\n    return (y - target) ** 2\n",
    "w = Value(0.5)\nh = Value(1.0)\nfor x in [1.0, 2.0, 3.0]:\n    h = step(w, h, x)\n",
    "loss = error(h, 1)",
]
REPORT = """loss.backward()
page = viz.explain(loss).html.partition('application/json">')[2].partition("</script>")[0]
open("report", "w").write(viz.draw(loss).source + "\\0" + page)"""


def as_script(cells):
    return ["main.py"], {"main.py": "\n".join(cells)}


def in_ipython(cells):
    return ["-m", "IPython", "--HistoryManager.enabled=False", "main.ipy"], {"main.ipy": "\n".join(cells)}


def at_the_prompt(cells):
    return ["-i"], {"stdin": "\n".join(cells) + "\n"}


def in_marimo(cells):
    body = "".join(f"@app.cell\ndef _():\n{textwrap.indent(cell, '    ')}\n    return\n" for cell in cells)
    notebook = f"import marimo\napp = marimo.App()\n{body}if __name__ == '__main__':\n    app.run()\n"
    return ["-m", "marimo", "export", "html", "main.py", "-o", "main.html"], {"main.py": notebook}


def in_a_test(cells):
    *first, last, report = (textwrap.indent(cell, "    ") for cell in cells)
    fixture = "@pytest.fixture\ndef made():\n" + "\n".join(first) + "\n    globals().update(locals())\n"
    return ["-m", "pytest", "test_it.py"], {"test_it.py": f"import pytest\n{fixture}def test(made):\n{last}\n{report}"}


def in_one_cell(cells):
    return ["\n".join(cells)], None


def in_several_cells(cells):
    return cells, None


def under_a_cell_magic(cells):
    return [f"%%capture\n{cell}" if "loss =" in cell else cell for cell in cells], None


def report(runner, cells, folder):
    """The drawing, and the boxes, names and code of the page. The package `mine` is installed."""
    (package := folder / "site-packages/mine").mkdir(parents=True)
    (package / "cells.py").write_text("def step(w, h, x):\n    total = w * h + x\n    return total.tanh()\n")
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    arguments, files = runner([*cells, REPORT])
    if files is None:
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, arguments)))
        nbclient.NotebookClient(notebook).execute(cwd=folder, env=environment)
    else:
        for name, text in files.items():
            (folder / name).write_text(text)
        result = python(*arguments, cwd=folder, env=environment, input=files.get("stdin", ""))
        assert (folder / "report").exists(), result.stdout + result.stderr
    drawing, page = (folder / "report").read_text().split("\0")
    page = json.loads(page)
    return drawing, page["tree"], page["names"], [(file, words.strip()) for file, _, words in page["lines"]]


@pytest.fixture(scope="module", params=[NEURON, RECURRENT], ids=["neuron", "recurrent"])
def script(request, tmp_path_factory):
    return request.param, report(as_script, request.param, tmp_path_factory.mktemp("script"))


def test_a_script_shows_the_users_code_and_no_other(script):
    cells, (drawing, tree, names, lines) = script
    assert {"w", "loss"} <= set(names) and ("", cells[-1]) in lines
    if cells is RECURRENT:
        assert ("cells.py", "total = w * h + x") in lines and "step" in drawing and "error" in str(tree)


@pytest.mark.parametrize(
    "runner", [in_one_cell, in_several_cells, under_a_cell_magic, in_ipython, at_the_prompt, in_marimo, in_a_test]
)
def test_every_runner_gives_what_a_script_does(runner, script, tmp_path):
    cells, expected = script
    assert report(runner, cells, tmp_path) == expected


def test_source_text_at_the_prompt():
    typed = "from autograd import Value\nw, x = Value(1), Value(2)\nprint((w * x).source.text)\n"
    assert python("-i", input=typed).stdout == "w * x\n"
