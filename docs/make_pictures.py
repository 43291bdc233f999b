"""Redraws docs/pictures, from the code in the README and the docs."""

import contextlib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

import viz

DOCS = Path(__file__).parent.resolve()
PICTURES = DOCS / "pictures"


def blocks(page: Path) -> list[str]:
    """The Python code blocks of a Markdown page."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run(*code: str) -> dict[str, Any]:
    """The variables that some blocks leave."""
    variables: dict[str, Any] = {}
    exec("\n".join(code), variables)
    return variables


def screenshot(page_path: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 600})
        page.goto(page_path.resolve().as_uri())
        for _ in range(9):
            page.keyboard.press("ArrowRight")
        page.click('[data-name="w"]')
        page.screenshot(path=PICTURES / "explain.png")


def main() -> None:
    readme, drawing = blocks(DOCS.parent / "README.md"), blocks(DOCS / "drawing.md")
    run(readme[0].replace('"neuron.svg"', repr(str(PICTURES / "neuron.png"))))
    screenshot(Path("neuron.html"))
    run(*(re.sub(r'"(batch|network)\.svg"', lambda m: repr(str(PICTURES / f"{m[1]}.png")), code) for code in readme))
    run(drawing[0].replace('"cost.svg"', repr(str(PICTURES / "cost.png"))))
    variables = run(*drawing[:2])
    viz.draw(variables["loss"], names={name: variables[name] for name in ("loss", "model")}).save(
        PICTURES / "samples.png"
    )
    subprocess.run([sys.executable, DOCS.parent / "demos/vanishing.py"], check=True)
    shutil.copy("out/vanishing.png", PICTURES)


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main()
