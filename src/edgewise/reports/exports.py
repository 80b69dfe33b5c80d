"""A schedule for other programs: a spreadsheet, and Perfetto."""

import csv
import io
import json

from edgewise.files import AnyPath, write_file
from edgewise.reports.timeline import STAGES, timeline
from edgewise.scheduling.result import Schedule


def write_csv(schedule: Schedule, path: AnyPath) -> None:
    """A row for each task, with times in seconds."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(
        ["id", "server", "core", "start", "finish", "upload_start", "upload_end", "download_start", "download_end"]
    )
    for name, server, core, start, finish, upload, download in schedule.tasks:
        table.writerow(
            [_as_text(name), _as_text(server), core, start, finish, *(upload or ("", "")), *(download or ("", ""))]
        )
    write_file(path, text.getvalue())


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")) else cell


def write_trace(schedule: Schedule, path: AnyPath) -> None:
    """The Trace Event JSON that Perfetto and Chrome's tracing page open, with a track for each link and core."""
    rows, bars, critical = timeline(schedule)
    events: list[dict[str, object]] = [
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": schedule.problem.workflow.name}}
    ]
    for row, name in enumerate(rows, 2):
        events.append({"ph": "M", "name": "thread_name", "pid": 1, "tid": row, "args": {"name": name}})
        events.append({"ph": "M", "name": "thread_sort_index", "pid": 1, "tid": row, "args": {"sort_index": row}})
    # Whole microseconds, since Perfetto drops a slice that overlaps the one before by a rounding error.
    for bar in sorted(bars):
        task, start = schedule.tasks[bar.task], round(bar.start * 1e6)
        place = {"pid": 1, "tid": bar.row + 2, "ts": start, "dur": round(bar.end * 1e6) - start}
        details = {"server": task.server, "critical": bar in critical}
        events.append({"ph": "X", "name": task.id, "cat": STAGES[bar.stage], **place, "args": details})
    write_file(path, json.dumps({"traceEvents": events, "displayTimeUnit": "ms"}))
