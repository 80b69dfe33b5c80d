"""The rules on where and when tasks run."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from edgewise.scheduling.checking.document import PlanDocument, PlannedTask
from edgewise.scheduling.checking.resources import Broken, proxy_of, shares_of
from edgewise.servers import Servers
from edgewise.workflows.graph import Task, Workflow

Span = tuple[float, float]
_ROUNDING = 1e-9


class Inspection:
    """One plan, held against the rules in turn. Each method raises `Broken` at the first fault."""

    def __init__(self, workflow: Workflow, plan: PlanDocument, servers: Servers, tolerance: float) -> None:
        self.workflow, self.plan, self.servers, self.tolerance = workflow, plan, servers, tolerance
        self.proxy = proxy_of(plan, servers)
        self.shares = shares_of(plan, servers, self.proxy)
        self.factors = {server.name: server.cycle_factor for server in servers.servers}
        self.links = {frozenset(link.between): link for link in servers.links}
        self.placed = {task["id"]: task for task in plan["tasks"]}

    def makespan(self) -> float:
        """The plan's true makespan, if it keeps every rule."""
        self._each_task_once()
        for task in self.workflow.tasks:
            self._run(task, self.placed[task.id])
        self._quota()
        arrivals = list(self._relay() if self.servers.network == "relay" else self._mesh())
        self._cores()
        makespan = max(arrivals + [task["finish"] for task in self.placed.values()])
        stated, bound, deadline = (self.plan.get("makespan"), self.plan.get("lower_bound"), self.plan.get("deadline"))
        if stated is not None and (self._early(stated, makespan) or self._early(makespan, stated)):
            raise Broken("makespan", f"the plan states {_s(stated)}, and its last result arrives at {_s(makespan)}")
        if bound is not None and self._early(makespan, bound):
            raise Broken("lower bound", f"the plan states a bound of {_s(bound)}, and itself takes {_s(makespan)}")
        if deadline is not None and self._early(deadline, makespan):
            raise Broken("deadline", f"the plan takes {_s(makespan)}, and its deadline is {_s(deadline)}")
        return makespan

    def _each_task_once(self) -> None:
        for name, count in Counter(task["id"] for task in self.plan["tasks"]).items():
            if name not in self.workflow.index:
                raise Broken("each task once", f'the plan has the task "{name}", which is not in the workflow')
            if count > 1:
                raise Broken("each task once", f'the plan has the task "{name}" {count} times')
        for name in self.workflow.ids:
            if name not in self.placed:
                raise Broken("each task once", f'the plan leaves out the task "{name}"')

    def _run(self, task: Task, placed: PlannedTask) -> None:
        server, core = placed["server"], placed.get("core")
        where = f'"{task.id}" is on "{server}"'
        if (share := self.shares.get(server)) is None:
            raise Broken("known servers", f"{where}, which is not in the servers file")
        if (cycles := task.cycles if isinstance(task.cycles, float) else task.cycles.get(server)) is None:
            raise Broken("pinning", f"{where}, which its cycles do not name")
        if not share.compute:
            raise Broken("usable servers", f"{where}, which gives no compute")
        if server != self.proxy and not (share.bandwidth and self.shares[self.proxy].bandwidth):
            raise Broken("usable servers", f"{where}, which has no bandwidth to the proxy")
        if core is not None and not 0 <= core < share.cores:
            raise Broken("cores", f"{where} in core {core}, and its cores are numbered 0 to {share.cores - 1}")
        needed = cycles * self.factors[server] / share.compute
        self._lasts("run time", f'the run of "{task.id}" on "{server}"', (placed["start"], placed["finish"]), needed)

    def _quota(self) -> None:
        server, count = Counter(task["server"] for task in self.placed.values()).most_common(1)[0]
        if count > (self.plan.get("quota") or math.inf):
            raise Broken("quota", f'"{server}" has {count} tasks, and the quota is {self.plan["quota"]}')

    def _relay(self) -> Iterable[float]:
        """When each result is at the proxy."""
        uploads, downloads = {}, {}
        for task in self.workflow.tasks:
            placed = self.placed[task.id]
            upload, download = placed.get("upload"), placed.get("download")
            if placed["server"] == self.proxy:
                if upload or download:
                    raise Broken("transfers", f'"{task.id}" is on the proxy, and yet has an upload or a download')
                continue
            if upload is None or download is None:
                raise Broken("transfers", f'"{task.id}" is not on the proxy, and lacks its upload or its download')
            for verb, span, size in (("upload", upload, task.input_bytes), ("download", download, task.output_bytes)):
                needed = self._travel(size or 0.0, self.proxy, placed["server"])
                self._lasts(f"{verb} time", f'the {verb} of "{task.id}"', span, needed)
            self._waits("upload first", f'"{task.id}"', placed["start"], "its upload ends", upload[1])
            self._waits("download last", f'the download of "{task.id}"', download[0], "it finishes", placed["finish"])
            uploads[task.id], downloads[task.id] = upload, download
        at_proxy = {
            name: downloads[name][1] if name in downloads else task["finish"] for name, task in self.placed.items()
        }
        for source, target, _ in self.workflow.edges:
            before, after = self.placed[source], self.placed[target]
            if before["server"] == after["server"]:
                self._waits("precedence", f'"{target}"', after["start"], f'"{source}" finishes', before["finish"])
            else:
                what, start = (
                    (f'the upload of "{target}"', uploads[target][0])
                    if target in uploads
                    else (f'"{target}"', after["start"])
                )
                self._waits("precedence", what, start, f'the result of "{source}" is at the proxy', at_proxy[source])
        self._at_most(1, "one upload at a time", "the uplink", uploads)
        self._at_most(1, "one download at a time", "the downlink", downloads)
        return at_proxy.values()

    def _mesh(self) -> Iterator[float]:
        """When each transfer arrives. One that the plan does not list leaves as soon as it can."""
        listed = {
            (each["source"], each["target"]): (each["start"], each["finish"])
            for each in self.plan.get("transfers") or []
        }
        moves: list[tuple[str | None, str | None, float | None]] = list(self.workflow.edges)
        if self.servers.data == "proxy":
            moves += [
                (None, task.id, task.external_input_bytes) for task in self.workflow.tasks if task.external_input_bytes
            ]
            moves += [
                (task.id, None, task.final_output_bytes) for task in self.workflow.tasks if task.final_output_bytes
            ]
        for source, target, size in moves:
            sender, receiver = (
                self.proxy if name is None else self.placed[name]["server"] for name in (source, target)
            )
            ready = 0.0 if source is None else self.placed[source]["finish"]
            needed = self._travel(size or 0.0, sender, receiver)
            data = f'the external input of "{target}"' if source is None else f'the result of "{source}"'
            if span := listed.pop((source, target), None):
                self._lasts("transfer time", f'the transfer of {data} to "{receiver}"', span, needed)
                self._waits("precedence", f"the transfer of {data}", span[0], "it exists", ready)
            arrival = span[1] if span else ready + needed
            if target is not None:
                self._waits("precedence", f'"{target}"', self.placed[target]["start"], f"{data} arrives", arrival)
            yield arrival
        for source, target in listed:
            raise Broken(
                "transfers", f'the plan has a transfer from "{source}" to "{target}", and the workflow has none'
            )

    def _cores(self) -> None:
        runs: dict[tuple[str, int | None], dict[str, Span]] = defaultdict(dict)
        for name, task in self.placed.items():
            for core in (task.get("core"), None):
                runs[task["server"], core][name] = task["start"], task["finish"]
        for (server, core), spans in runs.items():
            most, what = (self.shares[server].cores, "the cores") if core is None else (1, f"core {core}")
            self._at_most(most, "one task at a time", f'{what} of "{server}"', spans)

    def _travel(self, size: float, sender: str, receiver: str) -> float:
        if sender == receiver:
            return 0.0
        rate = min(self.shares[sender].bandwidth, self.shares[receiver].bandwidth)
        if (link := self.links.get(frozenset((sender, receiver)))) is None:
            return 8 * size / rate
        return link.latency + 8 * size / (
            rate if link.bandwidth is None else link.bandwidth / (self.plan.get("quota") or 1)
        )

    def _early(self, time: float, earliest: float) -> bool:
        return time < earliest - _ROUNDING * abs(earliest) - self.tolerance

    def _waits(self, rule: str, what: str, start: float, event: str, earliest: float) -> None:
        if self._early(start, earliest):
            raise Broken(rule, f"{what} starts at {_s(start)}, before {event} at {_s(earliest)}")

    def _lasts(self, rule: str, what: str, span: Span, needed: float) -> None:
        start, end = span
        self._waits("no negative times", what, start, "the plan does", 0.0)
        if abs(end - start - needed) > 1e-6 * needed + _ROUNDING * end + 2 * self.tolerance:
            raise Broken(rule, f"{what} lasts {_s(end - start)} in the plan, and takes {_s(needed)}")

    def _at_most(self, most: int, rule: str, lane: str, spans: dict[str, Span]) -> None:
        """At no time do more than `most` of the spans overlap. One that takes no time does not count."""
        running: list[tuple[float, str]] = []
        for start, end, name in sorted((*span, name) for name, span in spans.items() if self._early(*span)):
            if len(running) == most:
                until, other = heapq.heappop(running)
                if self._early(start, until):
                    raise Broken(rule, f'"{name}" needs {lane} at {_s(start)}, where "{other}" stays until {_s(until)}')
            heapq.heappush(running, (end, name))


def _s(seconds: float) -> str:
    return f"{seconds:.10g} s"
