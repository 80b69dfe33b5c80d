"""Workflows whose tasks pass files, as WfFormat and DAX describe them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from edgewise.workflows.graph import Edge, Task, Workflow
from edgewise.workflows.speed import to_cycles


class Job(NamedTuple):
    """A recorded task, with the size of each file that it reads and writes."""

    id: str
    runtime: float
    reads: dict[str, float]
    writes: dict[str, float]
    machine_speed: float | None = None


def from_jobs(jobs: Sequence[Job], dependencies: Iterable[tuple[str, str]], reference_speed: float | None) -> Workflow:
    """The workflow in which an edge carries the files that its source writes and its target reads."""
    cycles, speed = to_cycles([job.runtime for job in jobs], reference_speed, [job.machine_speed for job in jobs])
    written = {file for job in jobs for file in job.writes}
    read = {file for job in jobs for file in job.reads}
    tasks = [
        Task(
            job.id,
            job_cycles,
            input_bytes=sum(job.reads.values()),
            output_bytes=sum(job.writes.values()),
            external_input_bytes=sum(size for file, size in job.reads.items() if file not in written),
            final_output_bytes=sum(size for file, size in job.writes.items() if file not in read),
        )
        for job, job_cycles in zip(jobs, cycles, strict=True)
    ]
    by_id = {job.id: job for job in jobs}

    def carried(source: str, target: str) -> float | None:
        if source not in by_id or target not in by_id:
            return None  # The workflow names the unknown task.
        writes = by_id[source].writes
        return sum(writes[file] for file in sorted(writes.keys() & by_id[target].reads.keys()))

    edges = [Edge(source, target, carried(source, target)) for source, target in dict.fromkeys(dependencies)]
    return Workflow(tasks, edges, reference_speed=speed)
