"""The problems that a network trains on, and those kept out to judge it."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from edgewise.errors import InputError, located
from edgewise.scheduling.fleet import Fleet
from edgewise.scheduling.learners.rollouts import Rollouts
from edgewise.scheduling.problem import Problem
from edgewise.servers import Server, Servers
from edgewise.workflows.generator import generate
from edgewise.workflows.graph import Workflow

MOST_SERVERS = 8
"""In generated fleets."""
MOST_TASKS = 2_000
PARTS = 4
"""A lesson has a multiple of so many problems, and is learned in that many steps."""
_SIZES = (12, 12, 16, 16, 24, 24, 32, 48)
_COUNTS = (2, 3, 4, 4, 4, 5, 6, 7, MOST_SERVERS)
_DECISIONS = 12_288
"""About so many make a lesson."""


class Lessons:
    """Without workflows, graphs are generated; without servers, fleets of 2 to 8 are, in both networks."""

    def __init__(self, workflows: Sequence[Workflow], servers: Servers | None) -> None:
        for workflow in workflows:
            with located(workflow.path):
                if len(workflow) > MOST_TASKS:
                    raise InputError(
                        f"it has {len(workflow):,} tasks, and training takes up to {MOST_TASKS:,}. "
                        "Train on smaller ones: the result schedules any size."
                    )
                if workflow.server_cycles and servers is None:
                    raise InputError("its cycles name servers, so training needs those. Give the servers too.")
        self.workflows, self.servers = list(workflows), servers
        self.fleets = Fleet.owned(servers) if servers else []
        self.kept_out = self.workflows[::5] if len(workflows) > 1 else []
        """Every fifth of the user's workflows. With none to spare, generated graphs judge the network."""
        self.studied = [workflow for workflow in workflows if workflow not in self.kept_out]
        for workflow in workflows if servers else ():
            Problem(workflow, self.fleets[0])  # A workflow that cannot run is refused now.

    def settings(self) -> dict[str, Any]:
        """What tells these lessons from others."""
        servers = self.servers and self.servers.model_dump(exclude={"servers": {"__all__": {"url", "ca_file"}}})
        inputs = [[workflow.to_dict() for workflow in self.workflows], servers]
        digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:12]
        return {"servers": self.servers and len(self.servers.servers), "digest of inputs": digest}

    def lesson(self, random: np.random.Generator) -> Rollouts:
        workflow = self.studied[random.integers(len(self.studied))] if self.studied else None
        tasks = len(workflow) if workflow else int(random.choice(_SIZES))
        copies = 16 if tasks <= 200 else 4
        return Rollouts(
            self._problems(random, workflow, tasks, PARTS * max(round(_DECISIONS / PARTS / copies / max(tasks, 8)), 1)),
            copies,
        )

    def exam(self) -> list[list[Problem]]:
        """The same for every run on these inputs, in groups of one size."""
        random = np.random.default_rng([0, 0, 1])
        if self.kept_out:
            return [self._problems(random, workflow, 0, 1 if self.servers else 8) for workflow in self.kept_out]
        return [self._problems(random, None, tasks, 32) for tasks in _SIZES]

    def _problems(
        self, random: np.random.Generator, workflow: Workflow | None, tasks: int, count: int
    ) -> list[Problem]:
        servers, network = int(random.choice(_COUNTS)), "relay" if random.random() < 0.7 else "mesh"
        return [
            Problem(
                workflow or _any_workflow(random, tasks),
                self.fleets[random.integers(len(self.fleets))] if self.fleets else _any_fleet(random, servers, network),
            )
            for _ in range(count)
        ]


def _any_workflow(random: np.random.Generator, tasks: int) -> Workflow:
    """Half have the paper's sizes, in which transfers are slight, and the rest have up to a hundred times that."""
    fat, density, regularity = random.uniform([0.1, 0.1, 0.2], [0.9, 0.9, 0.9]).tolist()
    ccr = None if random.random() < 0.5 else 10 ** random.uniform(-2, 0)
    return generate(
        tasks,
        fat=fat,
        density=density,
        regularity=regularity,
        jump=int(random.choice([1, 1, 2, 3])),
        ccr=ccr,
        seed=int(random.integers(2**62)),
    )


def _any_fleet(random: np.random.Generator, count: int, network: str) -> Fleet:
    """One in five has alike cores, as a market often sells, and one in ten has servers with several."""
    speeds = np.full(count, 2e9) if random.random() < 0.2 else random.uniform(1e9, 4e9, count)
    rates, cores = 10 ** random.uniform(7.2, 8.4, count), random.integers(1, 4 if random.random() < 0.1 else 2, count)
    servers = [
        Server(name=str(index), compute=speeds[index], bandwidth=rates[index], cores=int(cores[index]))
        for index in range(count)
    ]
    return Fleet.owned(Servers(servers, network=network))[0]
