"""`plan`: what to pay the servers for a workflow, and the schedule on what that buys."""

from typing import NamedTuple, Self

import numpy as np

from edgewise.errors import InfeasibleError, InputError, located, require_known
from edgewise.files import AnyPath
from edgewise.planning.bargaining import Bargain, out_of_reach
from edgewise.planning.frontier import Sweep
from edgewise.planning.plan import Plan
from edgewise.planning.shop import Shop
from edgewise.pricing.market import Market
from edgewise.pricing.methods import METHODS, price
from edgewise.pricing.terms import Outcome
from edgewise.progress import Progress, silent
from edgewise.scheduling.fleet import Fleet
from edgewise.scheduling.methods import INTERRUPTED, Method
from edgewise.scheduling.problem import refuse_too_large
from edgewise.scheduling.timetable import Scheduler
from edgewise.scheduling.variants import least_bound
from edgewise.servers import Servers
from edgewise.units import LARGEST, TIME
from edgewise.validation import real_number
from edgewise.workflows.graph import Workflow


class DeadlineMissed(InfeasibleError):
    """No offer was found that meets the deadline. `plan` is the fastest found, and `plan.out_of_reach` says whether
    it is proven that there is none.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.answer)
        self.plan = plan


class Goal(NamedTuple):
    """What decides the offer, checked."""

    deadline: float | None
    spend: float | None
    pricing: str

    @classmethod
    def of(cls, deadline: float | str | None = None, spend: float | None = None, pricing: str = "exact") -> Self:
        if deadline is not None and spend is not None:
            raise InputError("a deadline and a sum to spend each decide the offer. Give one of them.")
        require_known("pricing method", pricing, METHODS)
        if pricing != "exact" and (deadline is not None or spend is not None):
            raise InputError(
                f'"{pricing}" looks for the offer of highest utility, and not for a deadline or a sum. Leave out one.'
            )
        with located("deadline"):
            seconds = None if deadline is None else TIME.parse(deadline)
        money = None if spend is None else real_number("spend", spend, 1 / LARGEST, LARGEST)
        return cls(seconds, money, pricing)


def plan(
    workflow: Workflow,
    servers: Servers,
    *,
    deadline: float | str | None = None,
    spend: float | None = None,
    pricing: str = "exact",
    scheduler: str | Scheduler = "search",
    time_limit: float | str | None = None,
    sharing: str = "whole",
    weights: AnyPath | None = None,
    samples: int = 1,
    seed: int = 0,
    progress: Progress = silent,
) -> Plan:
    """What to pay the servers, and the schedule on what that buys.

    With a `deadline`, the offer is the cheapest found that meets it; with a sum to `spend`, the fastest. With neither
    it is the paper's, which maximises the user's utility whatever the makespan. The other options are those of
    `schedule`.
    """
    seconds, money, _ = Goal.of(deadline, spend, pricing)
    method, quotas = Method.of(scheduler, time_limit, sharing, weights, samples, seed, progress), sharing == "quota"
    servers.required_network()
    refuse_too_large(workflow, servers)

    market = price(servers, workflow, method=pricing, seed=seed, progress=progress)
    shop = Shop(workflow, servers, market.game)
    sweep = Sweep(shop, market.offer, quotas)
    if seconds is None and money is None:
        compute, bandwidth = np.array([(sale.compute, sale.bandwidth) for sale in market.servers]).T
        return Plan(**vars(method.run(workflow, Fleet.bought(servers, compute, bandwidth))), market=market, sweep=sweep)

    bargain = Bargain(sweep, method, seconds, money)
    deal = bargain.strike()
    problem = shop.problem(deal.offer, deal.setup)  # This says why, if nothing that was tried can run the workflow.
    assert deal.times
    sold = shop.game.equilibrium(deal.offer)
    missed = seconds is not None and deal.makespan > seconds
    result = Plan(
        problem,
        deal.times,
        method.name,
        seed,
        lambda: least_bound(workflow, shop.fleets(deal.offer), quotas),
        (INTERRUPTED,) * bargain.interrupted,
        market=Market(shop.game, "exact", Outcome(sold), sold),
        sweep=sweep,
        deadline=seconds,
        spend=money,
        out_of_reach=missed and out_of_reach(shop, seconds or 0.0, quotas),
    )
    if missed:
        raise DeadlineMissed(result)
    return result
