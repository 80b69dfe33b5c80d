"""Keeping the workers busy: quick runs go in batches, and a lost worker's runs go again."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait

from edgewise.studies.jobs import Job
from edgewise.studies.work import PATIENCE, Order, Outcome
from edgewise.studies.workers import Outcomes, Workers

_TRIES = 3


def dispatch(jobs: Iterable[Job], workers: Workers) -> Iterator[list[tuple[Job, Outcome]]]:
    """Yields jobs with their outcomes as they finish, and an empty list now and then while none does."""
    waiting, losses = deque(jobs), Counter[str]()
    running: dict[Outcomes, list[Job]] = {}
    took: dict[str, float] = {}

    def next_batch() -> list[Job]:
        """A job goes alone until its method has been seen to be quick, and again after it has been lost."""
        batch, seconds = list[Job](), 0.0
        while waiting:
            seconds += math.inf if waiting[0].key in losses else took.get(waiting[0].call.digest, math.inf)
            if batch and seconds > PATIENCE:
                break
            batch.append(waiting.popleft())
        return batch

    finished: list[tuple[Job, Outcome]] = []
    while waiting or running:
        for _ in range(max(workers.count(), 1) - len(running)):
            if batch := next_batch():
                running[workers.submit([Order(job.subject.data, job.call.data, job.seed) for job in batch])] = batch
        yield finished
        finished = []
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            batch = running.pop(future)
            try:
                outcomes = future.result()
            except workers.lost as loss:
                losses.update(job.key for job in batch)
                cause = (
                    f"its worker was lost {_TRIES} times ({type(loss).__name__}). It may crash, or need more memory."
                )
                outcomes = [Outcome({}, {}, 0.0, cause)] * (losses[batch[0].key] >= _TRIES)
            finished += zip(batch, outcomes, strict=False)
            took |= {job.call.digest: outcome.seconds for job, outcome in zip(batch, outcomes, strict=False)}
            waiting.extendleft(reversed(batch[len(outcomes) :]))
    yield finished
