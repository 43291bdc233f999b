import gc
import sys
import weakref
from pathlib import Path

import nbclient
import nbformat
import numpy as np

import autograd as ag
import nn
from autograd import Value
from autograd.graph import origin, serial


def test_the_exact_sub_expression():
    w, é = Value(2), Value(3)
    y = (w * é + 1).tanh()
    product = y.inputs[0].inputs[0]
    assert [x.source.text for x in (y, y.inputs[0], product, w)] == [
        "(w * é + 1).tanh()",
        "w * é + 1",
        "w * é",
        "Value(2)",
    ]
    assert (y.source.file, y.source.line) == (__file__, test_the_exact_sub_expression.__code__.co_firstlineno + 2)


def test_an_op_inside_a_library_gives_the_users_expression():
    xs = [Value(1), Value(2)]
    assert ag.softmax(xs)[0].source.text == "ag.softmax(xs)"
    assert nn.MLP(2, [2, 1])(xs).source.text == "nn.MLP(2, [2, 1])(xs)"
    assert np.mean(xs).source.text == "np.mean(xs)"


def test_order_and_calls():
    def inner(x):
        return x * 2

    def outer(x):
        return [inner(x) for _ in range(2)]

    first, second = outer(Value(1))
    names = [place.call.code.co_name for place in origin(first).chain() if "<" not in place.call.code.co_name]
    assert names[:3] == ["inner", "outer", "test_order_and_calls"]
    assert origin(first).call is not origin(second).call and serial(first) < serial(second)


def test_a_node_keeps_no_frame_alive():
    class Local:
        pass

    def make():
        local = Local()
        return Value(1) * 2, weakref.ref(local)

    gc.disable()
    try:
        y, local = make()
        assert local() is None and y.source.text == "Value(1) * 2"
    finally:
        gc.enable()


def test_without_source_text():
    y = eval("Value(3) * 2")
    y.backward()
    assert (y.source.file, y.source.line, y.source.text, y.inputs[0].grad) == ("<string>", 1, None, 2)


def test_a_debugger_still_sees_every_line():
    def work():
        x = Value(1)
        y = x * 2
        return y + 1

    lines, files = [], set()

    def debugger(frame, event, argument):
        files.add(frame.f_code.co_filename)
        if frame.f_code is work.__code__ and event == "line":
            lines.append(frame.f_lineno - work.__code__.co_firstlineno)
        return debugger

    before = sys.gettrace()
    sys.settrace(debugger)
    try:
        y = work()
        files.clear()
        a = b = y
        (a * b + 1).tanh().backward()
    finally:
        sys.settrace(before)
    assert lines == [1, 2, 3] and origin(y).call is origin(y.inputs[0]).call
    assert {Path(file).name for file in files} <= {
        "value.py",
        "op.py",
        "rules.py",
        "source.py",
        "backprop.py",
        "observer.py",
    }


def test_in_a_notebook():
    cells = [
        "from autograd import Value\ndef f(w, x):\n    return w * x + 1",
        "print(f(Value(1), 2).inputs[0].source.text)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    assert nbclient.execute(notebook).cells[1].outputs[0].text == "w * x\n"
