"""The whole game: the user, who offers, and the two contests, which answer."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from edgewise.errors import InputError, located
from edgewise.pricing.contests import BandwidthContest, ComputeContest
from edgewise.servers import Servers, User
from edgewise.workflows.graph import Workflow

GHZ = 1e9
MBIT = 1e6
DEFAULT_LOAD = 2.75e7
"""The cycles that a server prices for when there is no workflow: the middle of the paper's Table 1."""


class Offer(NamedTuple):
    """The money offered for each resource (R1 and R2)."""

    compute: float
    bandwidth: float

    @property
    def total(self) -> float:
        return self.compute + self.bandwidth


class Buyer(NamedTuple):
    """The user's side: U = w1 ln(1 + F / GHz) + w2 ln(1 + B / Mbit/s) - R1 - R2 (eq. 12), with R1 + R2 <= budget."""

    compute_weight: float
    bandwidth_weight: float
    budget: float

    @classmethod
    def of(cls, user: User) -> Self:
        budget = math.inf if user.budget is None else user.budget
        return cls(user.value * user.preference, user.value * (1 - user.preference), budget)

    def utility(self, offer: Offer, compute: float, bandwidth: float) -> float:
        return self.compute_weight * math.log1p(compute) + self.bandwidth_weight * math.log1p(bandwidth) - offer.total

    def left_after(self, spent: float) -> float:
        """The most that can be added to `spent` without passing the budget, even by rounding."""
        left = max(self.budget - spent, 0.0)
        return left if left + spent <= self.budget else math.nextafter(left, 0.0)


@dataclass(frozen=True)
class Game:
    """Everything that decides the equilibrium. Supplies are in GHz and Mbit/s."""

    servers: Servers
    workflow: Workflow | None
    buyer: Buyer
    compute: ComputeContest
    bandwidth: BandwidthContest

    @classmethod
    def of(cls, servers: Servers, workflow: Workflow | None = None) -> Self:
        column = servers.column
        cores = column("cores")
        energy = column("energy_price") * column("capacitance") * column("cycle_factor") * _load(servers, workflow)
        compute = ComputeContest(energy * (GHZ / cores) ** 2, column("compute") * cores / GHZ)
        bandwidth = BandwidthContest(column("bandwidth_price"), column("bandwidth") / MBIT)
        with located(servers.path):
            for resource, contest in (("compute", compute), ("bandwidth", bandwidth)):
                if (sellers := np.count_nonzero(contest.capacity)) < 2:
                    raise InputError(
                        f"servers: {'only one server' if sellers else 'no server'} sells {resource}, and with fewer "
                        "than two sellers there is no contest to set a price. Add a server, or use `schedule` to "
                        "run on the servers as they are."
                    )
        return cls(servers, workflow, Buyer.of(servers.user), compute, bandwidth)


def _load(servers: Servers, workflow: Workflow | None) -> float:
    if workflow is None:
        return DEFAULT_LOAD
    with located(workflow.path):
        if not (cycles := float(workflow.cycles.sum())):
            raise InputError("no task has any cycles, so compute has no cost to price. Add some, or use `schedule`.")
    return cycles / (len(servers.servers) if servers.cost_basis == "share" else len(workflow))
