"""A schedule on what a market sold, with what each server earns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from edgewise.errors import listed
from edgewise.pricing.game import MBIT
from edgewise.pricing.market import Market
from edgewise.results import Summary, Table
from edgewise.scheduling.result import Schedule
from edgewise.units import show_number, show_time


class Account(NamedTuple):
    """One server's money on this schedule. Unlike its utility in the market, this counts the tasks that it really runs."""

    payment: float
    energy_cost: float
    bandwidth_cost: float
    profit: float
    unused_payment: float
    """The part of its payment that bought nothing for the schedule."""


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Schedule):
    """What `plan` returns."""

    market: Market = field(kw_only=True)

    @property
    def cost(self) -> float:
        """What the user pays in all."""
        return self.market.cost

    @cached_property
    def accounts(self) -> tuple[Account, ...]:
        accounts = []
        for server, sale, load in zip(
            self.problem.fleet.servers.servers, self.market.servers, self.servers, strict=True
        ):
            energy, bandwidth = server.energy_price * load.energy, server.bandwidth_price * sale.bandwidth / MBIT
            # The proxy forwards at its full bandwidth, whatever it sold.
            unused = sale.compute_payment * (not load.tasks) + sale.bandwidth_payment * (
                not load.tasks or load.name == self.proxy
            )
            accounts.append(Account(sale.payment, energy, bandwidth, sale.payment - energy - bandwidth, unused))
        return tuple(accounts)

    def summary(self) -> Summary:
        answer = f"Pay {show_number(self.cost)}, and {self._subject} in {show_time(self.makespan)}."
        columns = ("server", "compute", "bandwidth", "tasks", "busy", "paid", "energy cost", "profit")
        rows = [
            (*self._load_cells(load), *map(show_number, (account.payment, account.energy_cost, account.profit)))
            for load, account in zip(self.servers, self.accounts, strict=True)
        ]
        return Summary(answer, [*self._money_notes(), *self._notes()], [Table("Who is paid what", columns, rows)])

    def _money_notes(self) -> list[str]:
        compute, bandwidth = map(show_number, self.market.offer)
        notes = [f"Of that, {compute} is for compute and {bandwidth} for bandwidth."]
        unused = [
            f"{show_number(account.unused_payment)} to {load.name} "
            + ("for bandwidth (the proxy forwards anyway)" if load.tasks else "(it runs no task)")
            for load, account in zip(self.servers, self.accounts, strict=True)
            if account.unused_payment
        ]
        return notes + [f"Some of it buys nothing: {listed(unused, 3)}."] * bool(unused)

    def to_dict(self) -> dict[str, Any]:
        document = super().to_dict()
        for server, account in zip(document["servers"], self.accounts, strict=True):
            server |= account._asdict()
        return document | {"market": self.market.to_dict(), "cost": self.cost}
