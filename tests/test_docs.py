import importlib.util
import inspect
import re
from pathlib import Path

import pytest
from helpers import python
from make_pictures import blocks, run

import autograd
import nn
import viz

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_code_runs_and_prints_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    missing = [name for name in ("torch", "onnxruntime") if not importlib.util.find_spec(name)]
    runnable = [code for code in blocks(page) if not any(f"import {name}" in code for name in missing)]
    run(*runnable)
    printed = capsys.readouterr().out
    for shown in re.findall(r"```\n\n```text\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        assert shown in printed
    if runnable != blocks(page):
        pytest.skip(f"a block needs {' or '.join(missing)}; the others passed")


def test_the_readme_passes_mypy(tmp_path):
    (tmp_path / "readme.py").write_text("\n".join(blocks(PAGES[0])) + "\nreveal_type(h)\n", "utf-8")
    result = python("-m", "mypy", str(tmp_path / "readme.py"), cwd=ROOT)
    assert result.returncode == 0 and '"autograd.value.Value"' in result.stdout, result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"(?<!\d)\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("package", [autograd, nn, viz])
def test_every_public_name_is_documented(package):
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    for name in package.__all__:
        assert re.search(rf"`{name}\b", reference), name
        assert inspect.getdoc(getattr(package, name)), name
