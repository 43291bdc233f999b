import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import python
from PIL import Image
from pypdf import PdfReader

import autograd as ag
import nn
import viz
from autograd import Value
from autograd.op import OPS
from viz.__main__ import main


def backward_rows(explanation):
    return [line.split() for line in str(explanation).split("\n\n")[1].splitlines()[3:]]


def test_the_table_has_the_steps():
    x, w = Value(2), Value(-0.5)
    y = (x * w).tanh() * x
    rows = backward_rows(viz.explain(y))
    assert [row[:2] for row in rows] == [["y", "v2"], ["y", "x"], ["v2", "v1"], ["v1", "x"], ["v1", "w"]]
    assert [row[-4:] for row in rows] == [[f"{number:.4g}" for number in step[2:]] for step in ag.steps(y)]
    assert x.grad == y.grad == 0


@pytest.mark.parametrize(
    ("op", "rule"),
    [
        (lambda x: x**3, "3 · x^2"),
        (lambda x: 2 / x, "−y / x"),
        (ag.sigmoid, "y · (1 − y)"),
        (ag.relu, "[x > 0]"),
        (ag.atan, "1 / (1 + x · x)"),
        (ag.define_op("wave", math.sin, lambda x, out: 2 * ag.cos(x - 1)), "2 · cos(x − 1)"),
        (lambda x: 2**x, "y · log(2)"),
        (ag.tanh, "1 − y^2"),
    ],
)
def test_rules_come_from_the_op_table(op, rule):
    x = Value(1)
    y = op(x)
    assert " ".join(backward_rows(viz.explain(y))[0][2:-4]) == rule


def test_a_rule_on_bare_floats_says_that_it_cannot_be_shown():
    op = ag.define_op("wave", math.sin, lambda x, out: math.cos(x))
    assert "cannot be differentiated again" in str(viz.explain(op(Value(1))))


def test_forward_mode_counts_its_passes():
    x, w = Value(2), Value(5)
    table = str(viz.explain(x * w + x, forward=x))
    assert "tangent" in table and "forward mode 2" in table


def test_slides_have_one_page_for_each_step(tmp_path):
    x = Value(2, "x_1 & 50%")
    explanation = viz.explain((x * x).sin())
    pages = PdfReader(explanation.save(tmp_path / "a.pdf")).pages
    assert len({tuple(page.mediabox) for page in pages}) == 1
    assert sum("Backward: from" in page.extract_text() for page in pages) == 3
    assert Image.open(explanation.save(tmp_path / "a.gif")).n_frames == len(pages)
    tex = explanation.save(tmp_path / "a.tex").read_text("utf-8")
    assert r"x\_1 \& 50\%" in tex and r"\begin{tabular}" in tex


def test_the_table_is_plain_latex(tmp_path):
    w, λ = Value(0.5, "[w_1] & 50% {θ} #$^~\\"), Value(1.5, "*Δ")
    y = ag.sum(op(*[w, λ, w][: len(op.partials)]) for name, op in OPS.items() if name in ag.__all__) * λ
    assert viz.explain(y).save(tmp_path / "steps.tex").read_text("utf-8").isascii()
    if shutil.which("pdflatex"):
        document = r"\documentclass{article}\begin{document}\input{steps}\end{document}"
        subprocess.run(["pdflatex", "-halt-on-error", document], cwd=tmp_path, check=True, capture_output=True)


def test_a_page_holds_only_the_statements_that_made_the_graph():
    x = Value(2)  # a private remark
    password = "hunter2"
    y = (x * 3).sin()
    html = viz.explain(y).html
    assert not any(secret in html for secret in (password, "private remark", str(Path(__file__).parent)))
    assert "(x * 3).sin()" in html and "(x * 3).sin()" not in viz.explain(y, code=False).html


def test_no_two_scripts_declare_one_name():
    """A page joins them into one scope, where the later function would silently win."""
    scripts = "".join(path.read_text("utf-8") for path in Path(viz.__file__).parent.glob("pages/web/*.js"))
    names = re.findall(r"^(?:export )?(?:function|const|let) (\w+)", scripts, re.MULTILINE)
    assert len(names) == len(set(names))


def test_sizes(tmp_path):
    assert viz.explain(nn.Neuron(3)([1, 2, 3])).save(tmp_path / "a.html").stat().st_size < 150_000
    model = nn.MLP(2, [16, 16, 1])
    assert len(viz.explain(ag.mean(model([i, 1]) ** 2 for i in range(4))).html) < 3_000_000
    with pytest.raises(ValueError, match=r"limit is 1,500,000.*fewer samples"):
        viz.explain(ag.sum([Value(1)] * 1_500_001))


def test_the_command(tmp_path):
    result = python("-m", "viz", "-x^2 + tanh(w*x)", "x=3", "w=0", "-o", str(tmp_path / "a.html"))
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split() for line in result.stdout.splitlines()[-4:-2]] == [["x", "-6"], ["w", "3"]]
    assert (tmp_path / "a.html").read_text("utf-8").startswith("<!doctype html>")
    result = python("-m", "viz", "sigmod(x)", "x=1")
    assert (result.returncode, result.stderr) == (1, "error: unknown function sigmod: did you mean sigmoid?\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x + y", "x=1"], "y has no value"),
        (["2x", "x=1"], "cannot read"),
        (["x+" * 200 + "x", "x=1"], "limit is 300"),
        (["x.real", "x=1"], "not allowed"),
        (["[x][0]", "x=1"], "not allowed"),
        (["print(1)"], "unknown function"),
        (["exp(x, x)", "x=1"], "takes 1 argument"),
        (["x", "x=one"], "must be a number"),
        (["x", "+", "1"], "in quotes"),
        (["x", "x=1", "-o"], "needs the name"),
    ],
)
def test_mistakes_get_one_line(arguments, message):
    with pytest.raises(ValueError, match=message) as caught:
        main(arguments)
    assert "\n" not in str(caught.value)
