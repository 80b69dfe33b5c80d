"""How far a study has come, and how long the rest should take."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from edgewise.studies.jobs import Job
from edgewise.studies.work import Outcome


class Pace:
    """Methods differ a thousandfold in cost, so each one's runs are reckoned at its own mean."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.total, self.left = len(jobs), Counter(job.call.digest for job in jobs)
        self.done, self.seconds = Counter[str](), defaultdict[str, float](float)
        self.failed, self.started = 0, time.monotonic()

    def add(self, job: Job, outcome: Outcome) -> None:
        self.left[job.call.digest] -= 1
        self.done[job.call.digest] += 1
        self.seconds[job.call.digest] += outcome.seconds + 1e-4
        self.failed += outcome.error is not None

    def report(self) -> tuple[float, str]:
        """The fraction of the work that is done, and a few words."""
        status = f"{self.done.total():,} of {self.total:,} runs" + f", {self.failed:,} failed" * bool(self.failed)
        if not self.done:
            return 0.0, status
        means = {call: self.seconds[call] / count for call, count in self.done.items()}
        usual, spent = fmean(means.values()), sum(self.seconds.values())
        fraction = spent / (spent + sum(count * means.get(call, usual) for call, count in self.left.items()))
        left = (time.monotonic() - self.started) * (1 / fraction - 1)
        return fraction, status + (f", about {left / 60:.0f} min left" if left > 90 else f", about {left:.0f} s left")
