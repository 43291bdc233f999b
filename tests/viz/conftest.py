import shutil

import pytest


@pytest.fixture(params=["dot", "bundled"])
def engine(request, monkeypatch):
    if request.param == "bundled":
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("dot"):
        pytest.skip("there is no dot on PATH, so only the bundled Graphviz is tested")
