"""Offline web pages. Python works out what they need, and the files in `web` show it."""

from viz.pages.explanation import Explanation, explain
from viz.pages.playground import Playground, playground

__all__ = ["Explanation", "Playground", "explain", "playground"]
