import math
import random

import pytest
import words
from playwright.sync_api import expect

import autograd as ag
import nn
import viz
from autograd import Value
from autograd.op import OPS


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
    layout = box(page, "h").get_attribute("transform")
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
    assert layout == box(page, "h").get_attribute("transform")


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
    assert number(page, "measured") == near(x.grad)


def test_exponentially_many_paths(show):
    y = x = Value(1, "x")
    for _ in range(50):
        y = y + y
    page = show(viz.explain(y).html)
    page.click("#code [data-site]")
    assert page.locator(".route").count() == 5
    assert float(page.inner_text(".remainder td:last-child")) == near(ag.grad(y, x).data - 5)


def answer(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def type_into(page, name, text):
    box(page, name).focus()
    page.keyboard.press("Enter")
    page.click("#number", click_count=3)
    page.keyboard.type(text)


def test_the_quiz_has_a_second_try_a_score_and_a_retake(show):
    x = Value(3, "x")
    page = show(viz.explain(x * 7 + x).html)
    box(page, "x").click()
    page.click("#quiz")
    page.click("#next")
    page.click("#next")  # does not move on before a try
    assert page.inner_text("#answer") == "?" and "21" not in page.text_content("#scene") + page.inner_text("#step")
    assert page.locator("#gradient").count() == 0
    for text in "-1/", "20", "21":
        answer(page, text)
    assert page.inner_text("#verdict") == "Right."
    page.keyboard.press("PageDown")
    for text in "1", "2":
        answer(page, text)
    assert "Not quite" in page.inner_text("#verdict") and "1 of 2" in page.inner_text("#score")
    page.click("text=Retake")
    assert "0 of 0" in page.inner_text("#score")


@pytest.mark.parametrize(
    ("make", "typed"),
    [
        (lambda: Value(0.1 * 3) + Value(-0.3), "0"),
        (lambda: Value(-1) / 4, "(-0.25)"),
        (lambda: Value(-1) / 4, "−2,5e−1"),
        (lambda: Value(0).log(), "−∞"),
    ],
)
def test_the_quiz_takes_answers_as_people_write_them(show, make, typed):
    page = show(viz.explain(make()).html)
    page.click("#quiz")
    page.click("#next")
    answer(page, typed)
    assert page.inner_text("#verdict") == "Right."


def test_tab_reaches_every_box_and_control(show):
    x = Value(3, "x")
    page = show(viz.explain(x * 7).html)
    reached = []
    for _ in range(16):
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.id || document.activeElement.dataset.name"))
    assert {"quiz", "mode", "x", "out", "play", "next", "scrubber"} <= set(reached)


@pytest.mark.parametrize(
    ("f", "at", "says"),
    [
        (lambda x: (2.5 * x + 10 - 311) ** 2, 120, "agrees"),
        (lambda x: (x - 1) ** 2, 1, "agrees"),
        (ag.define_op("wave", math.sin, lambda x, out: 3.7 * ag.cos(x)), 1, "wave"),
    ],
)
def test_the_nudge_check_is_fair(show, f, at, says):
    page = show(viz.explain(f(Value(at, "x"))).html)
    box(page, "x").click()
    assert says in page.locator("#nudge").locator("..").inner_text()


def test_the_cause_of_a_nan_or_a_zero_is_named(show):
    x, p = Value(-1), Value(-2)
    for root, says in (
        (ag.where(x > 0, x.log(), 0) + p.log(), "log(-2) is NaN, on line"),
        (p.relu() * 2, "relu(-2), on line"),
    ):
        page = show(viz.explain(root).html)
        press_until(page, "Done, but")
        assert says in page.inner_text("#step")


def test_code_is_lit_and_can_be_clicked(show):
    page = show(viz.explain(shared()[0]).html)
    page.keyboard.press("ArrowRight")
    assert "".join(page.locator("#code mark").all_text_contents()) == "w * x"
    page.locator("#code [data-site]", has_text=".tanh()").click()
    assert "chosen" in box(page, "h").get_attribute("class")


def assert_follows_an_edit(show, f):
    def graph(x, w):
        leaves = [Value(x, "x"), Value(w, "w")]
        return f(*leaves), leaves

    page = show(viz.explain(graph(0.3, 0.6)[0]).html)
    page.keyboard.press("End")
    page.locator("#code [data-site]", has_text='Value(x, "x")').click()
    page.click("#number", click_count=3)
    page.keyboard.type("0.45")
    root, leaves = graph(0.45, 0.6)
    found = page.evaluate("import('#graph').then(g => [g.values[g.root], g.gradients[0], g.gradients[1]])")
    assert found == pytest.approx([root.data, *(slope.data for slope in ag.grad(root, leaves))], rel=1e-9, abs=1e-12)


def test_after_an_edit_every_op_equals_pythons(show):
    def everything(x, w):
        terms = [ag.dot([x, w], [w, 2]), ag.take([w, x], Value(1)), ag.logsumexp([x, w]), (x + 1).acosh()]
        terms += [op(*[x, w, x * w][: len(op.partials)]) for op in OPS.values() if op.partials]
        return ag.sum(term * (i + 1) for i, term in enumerate(terms) if math.isfinite(term.data))

    assert_follows_an_edit(show, everything)


@pytest.mark.parametrize("seed", range(3))
def test_after_an_edit_a_random_graph_equals_pythons(show, seed):
    def f(x, w):
        chance, pool = random.Random(seed), [x, w]
        ops = [ag.maximum, ag.hypot, ag.atan2, lambda a, b: (a * b).sin(), lambda a, b: a - b.gelu()]
        for _ in range(30):
            pool.append(chance.choice(ops)(*chance.sample(pool, 2)))
        return ag.mean(pool)

    assert_follows_an_edit(show, f)


def test_an_edit_that_changes_a_branch_is_pointed_out(show):
    x = Value(2, "x")
    page = show(viz.explain(x * x if x > 0 else -x).html)
    assert "branch" not in page.inner_text("#step")
    type_into(page, "x", "-1")
    assert "branch" in page.inner_text("#step")


def test_the_update_descends_or_overshoots(show):
    page = show(viz.explain(Value(3, "w") ** 2).html)
    page.keyboard.press("End")
    assert (number(page, "predicted"), number(page, "actual")) == near((-3.6, 2.4**2 - 9))
    page.click("#again")
    assert box(page, "w").locator(".value").text_content() == "value 2.4"
    page.locator("#rate").press("End")
    assert "overshoots" in page.inner_text("#step")


def test_forward_mode(show):
    y, x, _ = shared()
    page = show(viz.explain(y).html)
    box(page, "x").click()
    page.click("#mode")
    press_until(page, "Done")
    assert number(page, "answer") == near(x.grad) and "2 passes" in page.inner_text("#step")


def test_next_alone_goes_into_a_neuron_and_the_trail_says_where(show):
    model = nn.MLP(3, [4, 4, 1], "tanh", seed=0)
    loss = ag.mean(nn.mse(model([i, 1, -1]), 1) for i in range(4))
    page = show(viz.explain(loss).html)
    press_until(page, "compute")
    assert page.inner_text("#trail").startswith("loss › sample 0 › model › layers[0] › neurons[0]")
    step = page.inner_text("#counter")
    page.keyboard.press("Escape")
    page.keyboard.press("f")
    box(page, "neurons[1]").click()
    page.go_back()
    expect(page.locator("#trail")).not_to_contain_text("neurons")
    assert page.inner_text("#counter") == step


def test_the_gpt_can_be_followed_down_to_one_op(show):
    html = viz.explain(nn.cross_entropy(words.gpt(words.new_weights(), [1, 2, 3, 4]), [2] * 4)).html
    page = show(html)
    press_until(page, "compute")
    assert "gpt" in page.inner_text("#trail") and len(html) < 10_000_000


def test_every_moment_of_odd_graphs(show):
    x, cell = Value(0), nn.Layer(3, 3)
    deep, memory = x, [x, x, x]
    for _ in range(14):
        deep, memory = deep.cos().sin(), cell(memory)
    for root in x, x.log() * x + (x - 1).sqrt(), deep, ag.sum(memory), ag.take([x, 2], Value(0)):
        page = show(viz.explain(root).html)
        page.evaluate("""async () => {
            const [{ state }, { go }] = await Promise.all([import("#state"), import("#lesson")]);
            state.timeline.moments.forEach((_, i) => go(i));
        }""")
        assert page.inner_text("#step h2").startswith("The update")


@pytest.mark.parametrize(("width", "scheme", "least"), [(1280, "light", 16), (1280, "dark", 16), (390, "light", 12)])
def test_it_can_be_read(show, serious_faults, width, scheme, least):
    page = show(viz.explain(nn.mse(nn.MLP(2, [2, 2], seed=0)([1, 2]), [0, 1])).html)
    page.set_viewport_size({"width": width, "height": 720})
    page.emulate_media(color_scheme=scheme)
    press_until(page, "Backward: from")
    size = "text => parseFloat(getComputedStyle(text).fontSize) * (text.getScreenCTM?.().a ?? 1)"
    assert min(page.locator(part).evaluate(size) for part in (".active .title", "#rule")) >= least - 0.01
    expect(page.locator(".box.active")).to_be_in_viewport()
    assert serious_faults(page) == []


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
    page.mouse.move(200, 200)
    page.mouse.wheel(0, 100)
    page.wait_for_function("() => scrollY > 0")
