"""Checks both set-ups for Colab in a running kernel, beside its Numba and its other `autograd`.

Run it in a throwaway environment, from a folder that has a clone in ./glassgrad.
"""

import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat

README = re.findall(r"```text\n(%pip.*?)```", Path("glassgrad/README.md").read_text("utf-8"), re.DOTALL)
COURSE = nbformat.read("glassgrad/course/1_chain_rule.ipynb", 4).cells[1].source
AS_COLAB = "import sys, types; sys.modules['google.colab'] = types.ModuleType('colab')"
TRAIN = """import nn, viz
model = nn.MLP(1, [8, 1], seed=0)
losses = nn.fit(model, [0, 1, 2], [0, 1, 4], epochs=2000).loss
assert losses[-1] < losses[0] / 10 and "<svg" in viz.draw(model([1]))._repr_svg_()"""
NUMBA = """import llvmlite, numba, numpy
assert llvmlite.__version__.startswith("0.44") and numba.njit(lambda x: (x * x).sum())(numpy.arange(4.0)) == 14"""

for set_up in README, [AS_COLAB, COURSE]:
    for command in "uninstall --yes glassgrad", "install autograd":
        subprocess.run([sys.executable, "-m", "pip", "-qq", *command.split()], check=True)
    nbclient.execute(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, [NUMBA, *set_up, TRAIN, NUMBA])]))
print("the set-ups for Colab work, and leave Numba working")
