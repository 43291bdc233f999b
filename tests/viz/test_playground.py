import numpy as np
import pytest
import spiral
from playwright.sync_api import expect

import nn
import viz
from autograd import Value

X = np.random.default_rng(0).normal(size=(40, 2))
Y = X[:, 0] * X[:, 1]


class Wave(nn.Module):
    def __init__(self):
        self.height, self.hidden = Value(0.5), nn.Layer(2, 2, "gelu", seed=0)

    def forward(self, x):
        a, b = self.hidden(x)
        return self.height * a.sin() + b


@pytest.mark.parametrize("make", [lambda: nn.MLP(2, [3, 1], "tanh", seed=0), Wave], ids=["MLP", "custom"])
@pytest.mark.parametrize("kind", [nn.SGD, nn.Adam, nn.AdamW, nn.RMSprop])
def test_twenty_steps_equal_fit(show, tmp_path, make, kind):
    model, downloaded = make(), make()
    options = {"optimizer": kind(model.parameters(), lr=0.02), "batch_size": 8, "shuffle": False}
    page = show(viz.playground(model, X, Y, **options).html)
    page.click("#one-step")
    for _ in range(19):
        page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / "model.safetensors")
    nn.load(downloaded, tmp_path / "model.safetensors")
    nn.fit(model, X, Y, epochs=4, **options)
    assert [w.data for w in downloaded.parameters()] == pytest.approx([w.data for w in model.parameters()], abs=1e-9)


def test_it_learns_two_spirals_and_can_go_back(show):
    page = show(spiral.page().html)
    page.click("#run")
    expect(page.locator("#losses")).to_contain_text("(dashed) 0.0", timeout=60_000)
    page.click("#run")
    page.locator("#history").press("Home")
    expect(page.locator("#progress")).to_have_text("epoch 0, 0 steps")


def test_a_point_opens_its_backpropagation(show):
    model = nn.MLP(2, [3, 1], seed=0)
    page = show(viz.playground(model, X, Y).html)
    canvas, (x, y) = (
        page.locator("#fit-canvas").bounding_box(),
        page.evaluate("import('#playground').then(p => p.play.places[7])"),
    )
    page.mouse.click(canvas["x"] + x * canvas["width"], canvas["y"] + y * canvas["height"])
    assert "row 7" in page.inner_text("#return")
    assert page.evaluate("import('#graph').then(g => g.values[g.root])") == pytest.approx(
        nn.mse(model(X[7]), Y[7]).data, rel=1e-9
    )


@pytest.mark.parametrize(("features", "scheme", "width"), [(1, "light", 1280), (2, "dark", 1280), (3, "light", 390)])
def test_it_is_accessible(show, serious_faults, features, scheme, width):
    page = show(viz.playground(nn.MLP(features, [3, 1], seed=0), np.tile(X, 2)[:, :features], Y).html)
    page.set_viewport_size({"width": width, "height": 720})
    page.emulate_media(color_scheme=scheme)
    page.click("#one-step")
    assert serious_faults(page) == [] and page.evaluate("document.documentElement.scrollWidth") <= width


def test_too_much_data_is_refused():
    with pytest.raises(ValueError, match="give a sample"):
        viz.playground(nn.MLP(2, [1]), np.zeros((100_000, 2)), np.zeros(100_000))
