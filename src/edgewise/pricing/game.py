"""The whole game: the user, who offers, and the two contests, which answer."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgewise.errors import InputError, located
from edgewise.pricing.contests import BandwidthContest, ComputeContest
from edgewise.pricing.play import ServerSecrets, UserSecrets
from edgewise.pricing.terms import GHZ, MBIT, Buyer, Offer, Round
from edgewise.servers import Servers
from edgewise.workflows.graph import Workflow

DEFAULT_LOAD = 2.75e7
"""The cycles that a server prices for when there is no workflow: the middle of the paper's Table 1."""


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
        servers.require_local()
        return cls.as_known(servers, workflow)

    @classmethod
    def as_known(cls, servers: Servers, workflow: Workflow | None) -> Self:
        """What the buyer knows of the game. All that rests on a remote seller's costs comes out as NaN."""
        compute, bandwidth = contests_of(servers, load_of(servers, workflow))
        with located(servers.path):
            for resource, contest in (("compute", compute), ("bandwidth", bandwidth)):
                if (sellers := np.count_nonzero(contest.capacity)) < 2:
                    raise InputError(
                        f"servers: {'only one server' if sellers else 'no server'} sells {resource}, and with fewer "
                        "than two sellers there is no contest to set a price. Add a server, or use `schedule` to "
                        "run on the servers as they are."
                    )
        return cls(servers, workflow, Buyer.of(servers.user), compute, bandwidth)

    def equilibrium(self, offer: Offer) -> Round:
        """What the servers supply for an offer."""
        return Round(offer, self.compute.supply(offer.compute), self.bandwidth.supply(offer.bandwidth))

    def secrets(self) -> tuple[UserSecrets, ServerSecrets]:
        """What only the user knows, and what only each server knows, in a row of its own."""
        prices, capacities = (
            [getattr(contest, key) for contest in (self.compute, self.bandwidth)] for key in ServerSecrets._fields
        )
        return UserSecrets.of(self.buyer), ServerSecrets(np.transpose(prices), np.transpose(capacities))


def contests_of(servers: Servers, load: float) -> tuple[ComputeContest, BandwidthContest]:
    column, cores = servers.column, servers.column("cores")
    energy = column("energy_price") * column("capacitance") * column("cycle_factor") * load
    return (
        ComputeContest(energy * (GHZ / cores) ** 2, column("compute") * cores / GHZ),
        BandwidthContest(column("bandwidth_price"), column("bandwidth") / MBIT),
    )


def load_of(servers: Servers, workflow: Workflow | None) -> float:
    """The cycles that each server prices for."""
    if workflow is None:
        return DEFAULT_LOAD
    with located(workflow.path):
        if not (cycles := float(workflow.cycles.sum())):
            raise InputError("no task has any cycles, so compute has no cost to price. Add some, or use `schedule`.")
    return cycles / (len(servers.servers) if servers.cost_basis == "share" else len(workflow))
