"""A schedule as bars on rows, which the Gantt charts and the trace all draw."""

from collections import defaultdict
from typing import NamedTuple

from edgewise.scheduling.result import Schedule

STAGES = ("upload", "run", "download")
RUN = STAGES.index("run")


class Bar(NamedTuple):
    row: int
    start: float
    end: float
    task: int
    stage: int
    server: int


class Timeline(NamedTuple):
    rows: list[str]
    """The uplink, each core up to a server's last used one, and the downlink."""
    bars: list[Bar]
    critical: set[Bar]
    """One chain of bars, each held up by the one before, that ends last."""


def timeline(schedule: Schedule) -> Timeline:
    relay, servers = schedule.problem.costs.relay, schedule.times.server.tolist()
    cores = dict.fromkeys((load.name for load in schedule.servers), 1)
    for task in schedule.tasks:
        cores[task.server] = max(cores[task.server], task.core + 1)
    rows, first_row = ["uplink"] * relay, {}
    for load in schedule.servers:
        first_row[load.name] = len(rows)
        rows += [f"{load.name} core {core}" for core in range(cores[load.name])] if load.cores > 1 else [load.name]
    rows += ["downlink"] * relay
    bars = []
    for index, (task, server) in enumerate(zip(schedule.tasks, servers, strict=True)):
        stages = (
            (0, task.upload),
            (first_row[task.server] + task.core, (task.start, task.finish)),
            (len(rows) - 1, task.download),
        )
        bars += [Bar(row, *span, index, stage, server) for stage, (row, span) in enumerate(stages) if span]
    return Timeline(rows, bars, _critical(schedule, bars))


def _critical(schedule: Schedule, bars: list[Bar]) -> set[Bar]:
    of_task: dict[int, list[Bar]] = defaultdict(list)
    for each in bars:
        of_task[each.task].append(each)
    freeing = {(bar.row, bar.end): bar for bar in bars if bar.end > bar.start}
    costs = schedule.problem.costs

    def cause(bar: Bar) -> Bar | None:
        waits = [(other.end, other) for other in of_task[bar.task] if other.stage < bar.stage]
        edges = slice(costs.before.start[bar.task], costs.before.start[bar.task + 1])
        for task, size in zip(costs.before.tasks[edges].tolist(), costs.before.bytes[edges], strict=True):
            pair = of_task[task][0].server, bar.server
            delay = 0.0 if costs.relay else costs.latency[pair] + size * costs.per_byte[pair]
            waits += [(other.end + delay, other) for other in of_task[task]]
        held = (other for end, other in waits if end == bar.start)
        return next(held, None) or freeing.get((bar.row, bar.start))

    chain: set[Bar] = set()
    bar: Bar | None = of_task[int(schedule.times.done.argmax())][-1]
    while bar and bar not in chain:
        chain.add(bar)
        bar = cause(bar)
    return chain
