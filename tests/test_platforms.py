"""What students' machines lack, or have that they should not."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import python
from PIL import Image

import nn
import viz
from autograd import Value

DEMOS = Path(__file__).parents[1] / "demos"


@pytest.mark.parametrize("package", ["nn", "viz"])
def test_another_autograd_is_pointed_out(package, tmp_path):
    (tmp_path / "autograd").mkdir()
    (tmp_path / "autograd/__init__.py").touch()
    assert "pip uninstall -y autograd" in python("-c", f"import {package}", cwd=tmp_path).stderr


def test_without_llvmlite_fit_runs_in_python_and_says_so_once():
    code = """import sys; sys.modules["llvmlite"] = None
import nn
for _ in range(2):
    losses = nn.fit(nn.MLP(1, [2, 1], seed=0), [0, 1], [0, 1], epochs=5).loss
    assert losses[-1] < losses[0]"""
    result = python("-c", code)
    assert result.returncode == 0 and result.stderr.count("llvmlite is not installed") == 1


def test_without_graphviz_drawing_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(RuntimeError, match="Install Graphviz"):
        viz.draw(Value(1) * 2).save(tmp_path / "a.svg")


@pytest.mark.skipif(os.name != "posix", reason="this dot is a shell script")
def test_a_dot_on_the_path_is_not_used(monkeypatch, tmp_path):
    (tmp_path / "dot").write_text("#!/bin/sh\nfor name; do echo wrong > $name.svg; done\n")
    (tmp_path / "dot").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "<svg" in viz.draw(Value(1) * 2)._repr_svg_()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have fonts")
def test_with_no_system_fonts_letters_still_differ(monkeypatch, tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    monkeypatch.setenv("PATH", "")
    narrow, wide = (np.asarray(Image.open(viz.draw(Value(1, c * 30)).save(tmp_path / "a.png"))) for c in "iW")
    assert wide.shape[1] > 2 * narrow.shape[1]


def test_printing_under_cp1252(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    code = f"""import sys; sys.path.append({str(DEMOS)!r})
import io, nn, viz, two_two_one, shelter
sys.stdout = io.TextIOWrapper(io.BytesIO(), "cp1252")
model = nn.MLP(2, [2, 1], "gelu")
print(model, viz.explain(nn.mse(model([1, 2]), 1)))
two_two_one.main(), shelter.main()"""
    result = python("-c", code, cwd=tmp_path)
    assert result.returncode == 0, result.stderr


def test_fit_with_no_stderr(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    for progress in None, True:
        assert len(nn.fit(nn.MLP(1, [1]), [0, 1], [0, 1], epochs=3, progress=progress).loss) == 3


@pytest.mark.parametrize("name", ["drawing.svg", "lesson.html", "lesson.tex", "playground.html"])
def test_a_failed_save_keeps_the_old_file(name, monkeypatch, tmp_path):
    y = Value(1) * 2
    makers = {
        "drawing": viz.draw,
        "lesson": viz.explain,
        "playground": lambda _: viz.playground(nn.MLP(1, [1]), [0], [0]),
    }
    thing, path = makers[Path(name).stem](y), tmp_path / name
    path.write_text("old")

    def disk_full(_):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="no space"):
        thing.save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
