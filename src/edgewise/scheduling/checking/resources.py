"""The rules on what a plan may use: no more than the servers have, and no more than it paid for."""

import math
from typing import NamedTuple

from edgewise.errors import InputError
from edgewise.scheduling.checking.document import PlanDocument, PlannedMarket
from edgewise.servers import AUTO, Servers
from edgewise.units import show_quantity

_ROUNDING = 1 + 1e-6


class Broken(Exception):
    """A rule's name, and how the plan breaks it."""


class Share(NamedTuple):
    """What the plan has of one server."""

    cores: int
    compute: float
    bandwidth: float


def proxy_of(plan: PlanDocument, servers: Servers) -> str:
    if plan.get("network") not in (None, servers.required_network()):
        raise Broken("network", f"the plan is for a {plan['network']}, and the servers form a {servers.network}")
    names, stated = servers.names, plan.get("proxy")
    allowed = names if servers.proxy == AUTO and AUTO not in names else [servers.proxy or names[0]]
    if stated is None and len(allowed) > 1:
        raise InputError('proxy: the servers file says "auto", so the plan must name the one it chose. Add this key.')
    if stated is not None and stated not in allowed:
        raise Broken("proxy", f'the plan\'s proxy is "{stated}", which the servers file does not allow')
    return stated or allowed[0]


def shares_of(plan: PlanDocument, servers: Servers, proxy: str) -> dict[str, Share]:
    """What the plan says that it has, or else the most that it can have."""
    most = {server.name: Share(server.cores, server.compute, server.bandwidth) for server in servers.servers}
    if market := plan.get("market"):
        most = _bought(market, most, proxy)
        _check_payments(market, servers, plan.get("spend"))
    quota = plan.get("quota") or 1
    most = {
        name: Share(cores, compute / quota, bandwidth / quota) for name, (cores, compute, bandwidth) in most.items()
    }
    shares = dict(most)
    for server in plan.get("servers") or []:
        if (limit := most.get(name := server["name"])) is None:
            raise Broken("known servers", f'the plan lists the server "{name}", which is not in the servers file')
        compute, bandwidth = (
            math.inf if amount is None else amount for amount in (server["compute"], server["bandwidth"])
        )
        shares[name] = Share(server.get("cores", limit.cores), compute, bandwidth)
        _check_within(name, shares[name], limit, "supply" if market else "capacity")
    return shares


def _bought(market: PlannedMarket, capacities: dict[str, Share], proxy: str) -> dict[str, Share]:
    bought = {name: Share(capacity.cores, 0.0, 0.0) for name, capacity in capacities.items()}
    for sale in market["servers"]:
        if (capacity := capacities.get(name := sale["name"])) is None:
            raise Broken("known servers", f'the market lists the server "{name}", which is not in the servers file')
        bought[name] = Share(capacity.cores, sale["compute"] / capacity.cores, sale["bandwidth"])
        _check_within(name, bought[name], capacity, "capacity")
    return bought | {proxy: bought[proxy]._replace(bandwidth=capacities[proxy].bandwidth)}


def _check_within(name: str, share: Share, limit: Share, rule: str) -> None:
    if not 1 <= share.cores <= limit.cores:
        raise Broken(rule, f'the plan gives "{name}" {share.cores} cores, and it has {limit.cores}')
    for amount, most, unit in ((share.compute, limit.compute, "Hz"), (share.bandwidth, limit.bandwidth, "bit/s")):
        if not 0 <= amount <= most * _ROUNDING:
            raise Broken(
                rule,
                f'the plan gives "{name}" {show_quantity(amount, unit)}, and its {rule} is {show_quantity(most, unit)}',
            )


def _check_payments(market: PlannedMarket, servers: Servers, spend: float | None) -> None:
    offer, sales = market["offer"], market["servers"]
    offered = offer["compute"] + offer["bandwidth"]
    if min(offer["compute"], offer["bandwidth"]) < 0:
        raise Broken("payment", "an offer is negative")
    for limit in (servers.user.budget, spend):
        if limit is not None and offered > limit * _ROUNDING:
            raise Broken("budget", f"the offers add up to {offered:.6g}, and the most to spend is {limit:.6g}")
    compute, bandwidth = sum(sale["compute"] for sale in sales), sum(sale["bandwidth"] for sale in sales)
    if (compute and not offer["compute"]) or (bandwidth and not offer["bandwidth"]):
        raise Broken("payment", "a resource is supplied for an offer of 0, which buys nothing")
    for sale in sales:
        due = offer["compute"] * sale["compute"] / (compute or 1) + offer["bandwidth"] * sale["bandwidth"] / (
            bandwidth or 1
        )
        if not math.isclose(paid := sale.get("payment", due), due, abs_tol=offered * (_ROUNDING - 1)):
            raise Broken("payment", f'"{sale["name"]}" is paid {paid:.6g}, and its share of the offers is {due:.6g}')
