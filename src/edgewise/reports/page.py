"""The report: one HTML file that needs nothing else."""

import base64
from typing import TYPE_CHECKING, Any, cast

import jinja2

from edgewise._version import __version__
from edgewise.files import AnyPath, write_file
from edgewise.reports.figures import charts, render
from edgewise.reports.style import ACCENT, COLOURS
from edgewise.results import Result, printable

if TYPE_CHECKING:
    from edgewise.scheduling.result import Schedule

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("edgewise.reports"), autoescape=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_TEMPLATES.filters["printable"] = printable


def write_report(result: Result, path: AnyPath, *, command: str | None = None) -> None:
    """The answer, its figures and tables, and the inputs. `command` is shown as what made it."""
    found = charts(result)
    gantt = _gantt_data(cast("Schedule", result)) if found.pop("gantt", None) else None
    images = {chart.title: base64.b64encode(render([chart], "svg")).decode() for chart in found.values()}
    page = _TEMPLATES.get_template("report.html").render(
        summary=result.summary(),
        gantt=gantt,
        images=images,
        inputs=result.inputs(),
        command=command,
        version=__version__,
    )
    write_file(path, page)


def _gantt_data(schedule: "Schedule") -> dict[str, Any]:
    """What the page's script draws. Each row's bars are in order of time."""
    from edgewise.reports.timeline import STAGES, timeline

    rows, bars, critical = timeline(schedule)
    by_row: list[list[list[float]]] = [[] for _ in rows]
    for bar in sorted(bars):
        times = [float(f"{time:.9g}") for time in (bar.start, bar.end)]
        by_row[bar.row].append([*times, bar.task, bar.stage, bar.server, int(bar in critical)])
    return {
        "rows": rows,
        "bars": by_row,
        "tasks": schedule.problem.workflow.ids,
        "servers": [load.name for load in schedule.servers],
        "stages": STAGES,
        "makespan": schedule.makespan,
        "bound": schedule.lower_bound,
        "colours": COLOURS,
        "accent": ACCENT,
    }
