"""Which figures a result has, and drawing them on axes or into a file."""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgewise.errors import InputError, suggestion
from edgewise.files import AnyPath, write_file
from edgewise.pricing.market import Market
from edgewise.reports import markets
from edgewise.results import Result

_WIDTH = 9.0
_UNDATED: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "png": {},
}


class Chart(NamedTuple):
    title: str
    draw: Callable[[Axes], None]
    height: float = 3.4
    """Inches."""


def charts(result: Result) -> dict[str, Chart]:
    """A result's figures by name, with the main one first."""
    if isinstance(result, Market):
        height = 1.1 + 0.3 * min(len(result.servers), 16)
        return {"payments": Chart("Payments", partial(markets.draw_payments, result), height)} | {
            name: Chart(series.title, partial(markets.draw_history, result, series), 2.4)
            for name, series in markets.HISTORIES.items()
            if result.rounds
        }

    from edgewise.planning.plan import Plan  # These load Numba, which a market does without.
    from edgewise.reports import schedules
    from edgewise.scheduling.result import Schedule

    if not isinstance(result, Schedule):
        raise InputError(f"a {type(result).__name__} has no figure. Give a plan, a schedule or a market.")
    height = 1.6 + 0.28 * min(sum(min(load.cores, load.tasks) or 1 for load in result.servers), 30)
    found = {"gantt": Chart("The schedule", partial(schedules.draw_gantt, result), height)}
    if isinstance(result, Plan):
        found |= {"frontier": Chart("Cost against makespan", partial(schedules.draw_frontier, result))}
        found |= charts(result.market)
    return found


def plot(result: Result, kind: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw one of a result's figures on `ax`, or on a new pyplot figure.

    A schedule has "gantt", a market has "payments", and a plan has both and "frontier". The default is the first.
    An iterative pricing method adds "offers", "compute", "bandwidth", "utility" and "server-utilities", by round.
    """
    (chart, *_) = _chosen(result, kind)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(_WIDTH, chart.height), layout="constrained").subplots()
    chart.draw(ax)
    return ax


def write_figure(result: Result, path: AnyPath, kind: str | None = None) -> None:
    """Write one of a result's figures, or by default all of them in a column, as PDF, SVG or PNG."""
    if (suffix := Path(path).suffix.lower().removeprefix(".")) not in _UNDATED:
        raise InputError(f"{path}: the name must end in .pdf, .svg or .png.")
    write_file(path, render(_chosen(result, kind), suffix))


def render(chosen: Sequence[Chart], suffix: str) -> bytes:
    """The charts in a column. The same charts give the same bytes."""
    heights, image = [chart.height for chart in chosen], io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "edgewise", "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        if suffix == "svg":  # The viewer's fonts draw the text.
            warnings.filterwarnings("ignore", "Glyph")
        figure = Figure((_WIDTH, sum(heights)), layout="constrained")
        for chart, (ax,) in zip(
            chosen, figure.subplots(len(chosen), squeeze=False, height_ratios=heights), strict=True
        ):
            chart.draw(ax)
            if len(chosen) > 1:
                ax.set_title(chart.title, loc="left", fontweight="bold")
        figure.savefig(image, format=suffix, dpi=150, metadata=_UNDATED[suffix])
    return image.getvalue()


def _chosen(result: Result, kind: str | None) -> list[Chart]:
    found = charts(result)
    if kind is not None and kind not in found:
        raise InputError(f'this result has no figure "{kind}". {suggestion(kind, found)}')
    return list(found.values()) if kind is None else [found[kind]]
