import math
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import autograd as ag
import nn
import viz
from autograd import Value


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        candidates = [
            *map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]),
            playwright.chromium.executable_path,
        ]
        found = next((path for path in candidates if path and Path(path).exists()), None)
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium was found, so the page is not tested")
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def show(browser, tmp_path):
    """Opens some HTML; and fails the test if the page then logs anything or asks for anything."""
    page, path, trouble = browser.new_page(viewport={"width": 1400, "height": 900}), tmp_path / "page.html", []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def load(html):
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        return page

    yield load
    page.close()
    assert trouble == []


def shared():
    x, w = Value(2, "x"), Value(0.3, "w")
    h = (w * x).tanh()
    h.label = "h"
    y = (h - 1) ** 2 + h * x
    y.backward()
    return y, x, h


def number(page, name):
    return float(page.inner_text(f"#{name}"))


def near(x):
    return pytest.approx(x, rel=1e-3)


def box(page, name):
    return page.locator(f'[data-name="{name}"]')


def press_until(page, words):
    for _ in range(100):
        if words in page.inner_text("#step h2"):
            return
        page.keyboard.press("ArrowRight")
    pytest.fail(f"never reached {words}")


def test_stepping_forward_and_back(show):
    y, x, _ = shared()
    page = show(viz.explain(y).html)
    layout = page.get_attribute("#scene", "transform"), box(page, "h").get_attribute("transform")
    assert box(page, "h").locator(".value").text_content() == ""
    press_until(page, "compute y")
    assert number(page, "answer") == near(y.data)
    page.keyboard.press("PageDown")
    assert box(page, "x").locator(".grad").text_content() == ""
    waits = []
    for step in ag.steps(y):
        page.keyboard.press("PageDown")
        assert [number(page, name) for name in ("upstream", "local", "answer", "total")] == near(step[2:])
        assert page.locator(".wire.lit").count() == 1
        waits += page.locator("#waiting").all_inner_texts()
    assert any("h is used 2 times" in text and "waits" in text for text in waits)
    assert box(page, "x").locator(".grad").text_content() == f"grad {x.grad:.4g}"
    page.keyboard.press("PageUp")
    assert box(page, "x").locator(".grad").text_content().startswith("so far")
    page.locator("#scrubber").click(position={"x": 1, "y": 8})
    assert box(page, "x").locator(".grad").text_content() == ""
    assert layout == (page.get_attribute("#scene", "transform"), box(page, "h").get_attribute("transform"))


def test_each_edge_of_a_square_is_called_a_part(show):
    x = Value(3, "x")
    page = show(viz.explain(x * x).html)
    press_until(page, "to x")
    assert page.inner_text("#rule").endswith("This part is ∂out/∂x (use 1) = x = 3")


def test_play_pan_and_zoom(show):
    page = show(viz.explain(shared()[0]).html)
    page.click("#play")
    expect(page.locator("#counter")).to_contain_text("forward 2 /")
    page.click("#play")
    before = box(page, "h").bounding_box()
    page.mouse.move(30, 80)
    page.mouse.down()
    page.mouse.move(80, 80)
    page.mouse.up()
    assert box(page, "h").bounding_box()["x"] == near(before["x"] + 50)
    page.click("#zoom-in")
    assert box(page, "h").bounding_box()["width"] == pytest.approx(1.25 * before["width"], rel=0.05)


def test_why_a_gradient_is_what_it_is(show):
    y, x, _ = shared()
    page = show(viz.explain(y).html)
    box(page, "x").click()
    products = [float(text) for text in page.locator(".route td:last-child").all_inner_texts()]
    assert len(products) == 3 and products == sorted(products, key=abs, reverse=True)
    assert sum(products) == near(x.grad) and number(page, "gradient") == near(x.grad)
    h = math.tanh(0.3 * 2.001)
    assert (number(page, "predicted"), number(page, "actual")) == near(
        (x.grad / 1000, (h - 1) ** 2 + h * 2.001 - y.data)
    )


def test_exponentially_many_paths(show):
    y = x = Value(1, "x")
    for _ in range(50):
        y = y + y
    page = show(viz.explain(y).html)
    box(page, "x").dispatch_event("click")
    assert page.locator(".route").count() == 5
    assert float(page.inner_text(".remainder td:last-child")) == near(ag.grad(y, x).data - 5)


def test_the_quiz(show):
    x = Value(3, "x")
    page = show(viz.explain(x * 7 + x).html)
    page.click("#quiz")
    page.click("#next")
    page.click("#next")  # does not move on before a try
    assert page.inner_text("#answer") == "?" and "21" not in page.text_content("#scene") + page.inner_text("main")
    page.keyboard.type("21")
    page.keyboard.press("Enter")
    assert page.inner_text("#verdict") == "Right."
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    assert box(page, "x").locator(".grad").text_content() == "so far 1"
    page.click("#guess")
    page.keyboard.type("-2")
    page.click("#check")
    assert "Not quite" in page.inner_text("#verdict") and (number(page, "answer"), number(page, "total")) == (7, 8)


def test_tab_reaches_every_box_and_control(show):
    x = Value(3, "x")
    page = show(viz.explain(x * 7).html)
    reached = []
    for _ in range(9):
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.id || document.activeElement.dataset.name"))
    assert {"quiz", "x", "out", "play", "next"} <= set(reached)


def test_going_down_into_a_layer_and_a_neuron(show):
    model = nn.MLP(2, [16, 16, 1], "tanh", seed=0)
    loss = ag.mean(nn.mse(model([i, 1]), 1) for i in range(4))
    loss.backward()
    page = show(viz.explain(loss).html)
    assert box(page, "layers[1]").count() == 4
    press_until(page, "Backward: through layers[1]")
    page.keyboard.press("End")
    box(page, "layers[1]").first.click()  # the first sample's, whose gradient arrives last
    box(page, "neurons[7]").click()
    assert page.inner_text("#trail") == "loss › layers[1] › neurons[7]"
    press_until(page, "to b")
    assert number(page, "total") == near(model.layers[1].neurons[7].b.grad)
    page.keyboard.press("Escape")
    assert "through neurons[7]" in page.inner_text("#step h2")
    page.click("#trail button")
    assert "through layers[1]" in page.inner_text("#step h2")


def test_every_moment_of_odd_graphs(show):
    x, cell = Value(0), nn.Layer(3, 3)
    deep, memory = x, [x, x, x]
    for _ in range(70):
        deep, memory = deep.cos(), cell(memory)
    for root in x, x.log() * x + (x - 1).sqrt(), deep, ag.sum(memory), ag.take([x, 2], Value(0)):
        page = show(viz.explain(root).html)
        last = page.evaluate("""() => {
            for (const screen of screens.toReversed()) {
                enter(screen, () => true);
                state.moments.forEach((_, i) => go(i));
            }
            nodes.slice(0, 20).forEach((_, i) => choose([i]));
            return document.querySelector("#step h2").textContent;
        }""")
        assert last.startswith("Done")


def test_markup_stays_text(show):
    label = '</script><b>/*DATA*/"'
    x = Value(1, label)
    page = show(viz.explain(ag.define_op("<i>op", abs, lambda x, out: 1)(x)).html)
    page.keyboard.press("ArrowRight")
    assert f"<i>op({label})" in page.inner_text("#step")
    assert page.locator("b, i").count() == 0


def test_several_to_a_notebook(show):
    page = show("<link rel=icon href=data:,>" + "".join(viz.explain(Value(n) * 2)._repr_html_() for n in (3, 4)))
    first, second = (page.frame_locator("iframe").nth(i) for i in (0, 1))
    second.locator("#next").click()
    assert second.locator("#answer").inner_text() == "8"
    assert first.locator("#counter").inner_text().startswith("forward 0")
