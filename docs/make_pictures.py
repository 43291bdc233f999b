"""Redraws docs/pictures, from the code in the README and the docs."""

import contextlib
import io
import linecache
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Page, sync_playwright

import viz

DOCS = Path(__file__).parent.resolve()
PICTURES = DOCS / "pictures"


def blocks(page: Path) -> list[str]:
    """The Python code blocks of a Markdown page."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run(*code: str) -> dict[str, Any]:
    """The variables that some blocks leave."""
    variables: dict[str, Any] = {}
    text = "\n".join(code)
    name = f"<docs {hash(text)}>"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name  # as a notebook does for a cell
    exec(compile(text, name, "exec"), variables)
    return variables


@contextlib.contextmanager
def opened(path: str, width: int, height: int) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": height})
        page.goto(Path(path).resolve().as_uri())
        yield page


def film_the_lesson() -> None:
    with opened("neuron.html", 1520, 640) as page:
        frames = []
        while page.is_enabled("#next"):
            page.keyboard.press("ArrowRight")
            page.wait_for_timeout(400)  # for the camera to settle
            frames.append(Image.open(io.BytesIO(page.screenshot())))
    frames[0].save(PICTURES / "explain.gif", save_all=True, append_images=frames[1:], duration=1500, loop=0)


def photograph_the_playground() -> None:
    subprocess.run([sys.executable, DOCS.parent / "demos/spiral.py"], check=True)
    with opened("out/spiral.html", 1280, 600) as page:
        page.click("#run")
        page.wait_for_timeout(4000)
        page.click("#run")
        page.screenshot(path=PICTURES / "playground.png")


def into_pictures(code: str, names: str) -> str:
    """Code that saves these drawings as PNGs of the docs."""
    return re.sub(rf'"({names})\.svg"', lambda found: repr(str(PICTURES / f"{found[1]}.png")), code)


def main() -> None:
    readme, drawing = blocks(DOCS.parent / "README.md"), blocks(DOCS / "drawing.md")
    run(into_pictures(readme[0], "neuron"))
    film_the_lesson()
    photograph_the_playground()
    run(*(into_pictures(code, "matrix|batch|network") for code in readme))
    run(into_pictures(drawing[0], "cost"))
    sys.path.append(str(DOCS.parent / "demos"))
    run(*(into_pictures(code, r"\w+") for code in blocks(DOCS / "gallery.md")))
    run(drawing[0], into_pictures(drawing[1], "variables"))
    variables = run(drawing[0], drawing[3])
    viz.draw(variables["loss"], names={name: variables[name] for name in ("loss", "model")}).save(
        PICTURES / "samples.png"
    )
    subprocess.run([sys.executable, DOCS.parent / "demos/vanishing.py"], check=True)
    shutil.copy("out/vanishing.png", PICTURES)


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main()
