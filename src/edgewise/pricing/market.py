"""The outcome of pricing: what was offered, and what each server gives and gets."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from edgewise._version import __version__
from edgewise.pricing.game import GHZ, MBIT, Game, Offer
from edgewise.results import Result, Summary, Table
from edgewise.units import show_number, show_quantity
from edgewise.workflows.graph import Floats


class Sale(NamedTuple):
    """One server's part in the market."""

    name: str
    compute: float
    """Hz, over all its cores."""
    bandwidth: float
    """Bit/s."""
    payment: float
    utility: float
    regret: float
    """What it would gain by changing its own supply alone: 0 at an equilibrium."""
    compute_payment: float
    bandwidth_payment: float


@dataclass(frozen=True, repr=False)
class Market(Result):
    """What `price` returns."""

    game: Game = field(compare=False)
    method: str
    offer: Offer
    utility: float
    """The user's."""
    servers: tuple[Sale, ...]
    rounds: int = 0
    converged: bool = True

    @classmethod
    def settle(cls, game: Game, method: str, offer: Offer, supply: tuple[Floats, Floats] | None = None) -> Self:
        """The market in which the servers answer `offer` with `supply`: by default, with its equilibrium."""
        compute, bandwidth = supply or (game.compute.supply(offer.compute), game.bandwidth.supply(offer.bandwidth))
        for_compute = game.compute.payments(offer.compute, compute)
        for_bandwidth = game.bandwidth.payments(offer.bandwidth, bandwidth)
        payment = for_compute + for_bandwidth
        columns = (
            compute * GHZ,
            bandwidth * MBIT,
            payment,
            payment - game.compute.cost(compute) - game.bandwidth.cost(bandwidth),
            game.compute.regrets(offer.compute, compute) + game.bandwidth.regrets(offer.bandwidth, bandwidth),
            for_compute,
            for_bandwidth,
        )
        utility = game.buyer.utility(offer, float(compute.sum()), float(bandwidth.sum()))
        return cls(
            game, method, offer, utility, tuple(map(Sale, game.servers.names, *(column.tolist() for column in columns)))
        )

    @property
    def cost(self) -> float:
        """What the user pays in all."""
        return self.offer.total

    def summary(self) -> Summary:
        compute = show_quantity(sum(sale.compute for sale in self.servers), "Hz")
        bandwidth = show_quantity(sum(sale.bandwidth for sale in self.servers), "bit/s")
        answer = (
            f"Offer {show_number(self.cost)}: {show_number(self.offer.compute)} buys {compute} "
            f"and {show_number(self.offer.bandwidth)} buys {bandwidth}."
        )
        rows = [
            (
                sale.name,
                show_quantity(sale.compute, "Hz"),
                show_quantity(sale.bandwidth, "bit/s"),
                *map(show_number, (sale.payment, sale.utility, round(sale.regret, 12))),
            )
            for sale in self.servers
        ]
        notes = [f"Your utility is {show_number(self.utility, 5)}, by the method {self.method}."]
        columns = ("server", "compute", "bandwidth", "paid", "utility", "regret")
        return Summary(answer, notes, [Table("Who is paid what", columns, rows)])

    def inputs(self) -> list[Table]:
        return [*([self.game.workflow.table()] if self.game.workflow else []), *self.game.servers.tables()]

    def to_dict(self) -> dict[str, Any]:
        """What `price --json` prints."""
        return {
            "format": 1,
            "version": __version__,
            "method": self.method,
            "offer": self.offer._asdict(),
            "utility": self.utility,
            "rounds": self.rounds,
            "converged": self.converged,
            "servers": [sale._asdict() for sale in self.servers],
        }
