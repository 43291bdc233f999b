"""Choosing the view, the direction and the number of rows that suit a slide."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from viz import style
from viz.drawing.diagram import Diagram, Moment
from viz.drawing.labels import Labels, Options
from viz.drawing.layout import Layout, laid_out
from viz.drawing.rows import wrapped
from viz.drawing.view import View

_TRIED_AT_ONCE, _MOST_ROWS = 3, 4
_STRIP, _SHORT = 4.5, 900  # a picture wraps if it is so many times as wide as it is high, and more points long
_FULL = 3.0  # and takes rows until it is only so many times as wide
_PAD = 2 * 72 * float(style.PAGE["pad"])


class _Trial(NamedTuple):
    diagram: Diagram
    layout: Layout
    width: float
    height: float

    @property
    def excess(self) -> float:
        """Its size, as a share of the largest that is readable."""
        return max((self.width + _PAD) / style.SLIDE[0], (self.height + _PAD) / style.SLIDE[1])

    @property
    def fits(self) -> bool:
        return self.excess <= 0.98

    @property
    def is_strip(self) -> bool:
        return self.width > max(_STRIP * self.height, _SHORT)

    def finished(self) -> Diagram:
        return self.diagram._replace(fixed=self.layout.with_clear_labels() or self.diagram.fixed)


def best_fit(views: Sequence[View], options: Options, direction: str | None, moment: Moment | None = None) -> Diagram:
    """The last of some views whose text is readable on a slide; or, failing that, whichever is nearest to it."""
    tried: list[_Trial] = []
    for stop in range(len(views), 0, -_TRIED_AT_ONCE):
        diagrams = []
        for view in views[max(0, stop - _TRIED_AT_ONCE) : stop][::-1]:
            labels = Labels(view, options)
            diagrams += [Diagram(labels, direction or "LR", compact) for compact in (False, True)]
            diagrams += [Diagram(labels, "TB")] * (direction is None)
        layouts = laid_out([each.source(moment) for each in diagrams])
        trials = [_Trial(diagram, layout, *layout.size) for diagram, layout in zip(diagrams, layouts, strict=True)]
        settled = {x.diagram.labels for x in trials if x.diagram.direction != "TB" and x.fits and not x.is_strip}
        for trial in trials:
            is_tall = trial.diagram.direction == "TB" or trial.height > 0.4 * style.SLIDE[1]
            if direction or is_tall or (trial.fits and not trial.is_strip):
                tried.append(trial)
            elif trial.diagram.labels not in settled:
                ways = [trial, *_in_rows(trial, moment)]
                full = (x for x in ways if x.fits and x.width < _FULL * x.height)
                tried.append(next(full, min(ways, key=lambda way: way.excess)))
        if fitting := [trial for trial in tried if trial.fits]:
            # A slide is wide, so a little detail is worth giving up for left to right.
            fewest = 0.6 * len(fitting[0].layout.boxes)
            across = (x for x in fitting if x.diagram.direction != "TB" and len(x.layout.boxes) >= fewest)
            return next(across, fitting[0]).finished()
    return min(tried, key=lambda trial: trial.excess).finished()


def _in_rows(trial: _Trial, moment: Moment | None) -> Iterator[_Trial]:
    for rows in range(2, _MOST_ROWS + 1):
        if found := wrapped(trial.layout, rows):
            in_rows = trial.diagram._replace(fixed=found)
            width, height = in_rows.caption_size(moment)
            yield _Trial(in_rows, found, max(width, found.size[0]), height + found.size[1])
