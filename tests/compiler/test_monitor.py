"""Observing a function harms neither other tools nor other threads, and they do not mislead it."""

import builtins
import cProfile
import json
import pstats
import sys
import threading

import numpy as np
import pytest
from helpers import python

import autograd as ag
import nn

PROGRAM = """import random, warnings, autograd
warnings.simplefilter("ignore")
def noisy(x):
    y = x + random.random() * 0
    return y
def pure(x):
    y = x * k
    return y
k = 2
f, g = autograd.compile(noisy), autograd.compile(pure)
print(f.map([1.0, 2.0]), g.map([1.0, 2.0]))
k = 3
print(g.map([1.0] * 999)[0], bool(g.tape))
"""


@pytest.mark.parametrize("core", ["ctrace", "pytrace", "sysmon"])
def test_under_coverage(core, tmp_path, monkeypatch):
    monkeypatch.setenv("COVERAGE_CORE", core)
    (tmp_path / "main.py").write_text(PROGRAM)
    assert (
        python("-m", "coverage", "run", "--include=main.py", "main.py", cwd=tmp_path).stdout
        == "[1. 2.] [2. 4.]\n3.0 True\n"
    )
    report = json.loads(python("-m", "coverage", "json", "-o", "-", cwd=tmp_path).stdout)
    assert report["files"]["main.py"]["missing_lines"] == []


def test_under_cprofile():
    def square(x):
        return x * x

    with cProfile.Profile() as profile:
        assert (f := ag.compile(square)).map([2.0, 3.0]).tolist() == [4, 9]
    assert f.tape and "square" in pstats.Stats(profile).get_stats_profile().func_profiles


@pytest.mark.parametrize("start", [["main.py"], ["-m", "pdb", "-c", "continue", "main.py"]])
def test_a_first_call_at_the_debuggers_prompt(start, tmp_path):
    (tmp_path / "number").write_text("2")
    (tmp_path / "main.py").write_text(
        "import autograd, pathlib\n"
        "path = pathlib.Path('number')\n"
        "f = autograd.compile(lambda x: x * float(path.read_text()))\n"
        "breakpoint()\n"
        "path.write_text('3')\n"
        "print('later', f(1.0))\n"
    )
    output = python(*start, cwd=tmp_path, input="p 'first', f(1.0)\nnext\ncontinue\nquit\n").stdout
    assert "('first', 2.0)" in output and "later 3.0" in output and "main.py(5)" in output


def test_a_breakpoint_inside_the_function(tmp_path):
    (tmp_path / "main.py").write_text(PROGRAM)
    output = python("-m", "pdb", "main.py", cwd=tmp_path, input="tbreak 8\ncontinue\np y\ncontinue\nquit\n").stdout
    assert "(Pdb) 2.0" in output and "3.0 True" in output


@pytest.mark.filterwarnings("ignore::autograd.EagerWarning")
def test_what_another_thread_writes_meanwhile_is_kept():
    table, is_running, has_written = {"k": 2.0}, threading.Event(), threading.Event()

    def write():
        is_running.wait()
        table.update(dict.fromkeys(range(500)))
        has_written.set()

    def model(x):
        is_running.set()
        has_written.wait()
        return x[0] * table["k"]

    (thread := threading.Thread(target=write)).start()
    assert nn.predict(model, np.ones(5)).tolist() == [2] * 5
    thread.join()
    assert len(table) == 501


def test_what_another_thread_calls_meanwhile_does_not_count():
    is_done = threading.Event()

    def chatter():
        while not is_done.is_set():
            np.random.default_rng().random()

    (thread := threading.Thread(target=chatter)).start()
    try:
        f = ag.compile(lambda x: sum(x * i for i in range(20_000)))
        assert f(1.0) == sum(range(20_000)) and f.tape
    finally:
        is_done.set()
        thread.join()


def test_nothing_is_left_switched_on():
    before = [sys.monitoring.get_tool(number) for number in range(6)], sys.gettrace(), dict(vars(builtins))
    ag.compile(lambda x: max(x, 0.0))(1.0)
    assert ([sys.monitoring.get_tool(number) for number in range(6)], sys.gettrace(), vars(builtins)) == before
