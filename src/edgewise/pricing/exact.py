"""The user's globally best offer.

The total compute is concave in its offer, capacities or not. The total bandwidth is concave only between the offers
at which a dearer server enters. So the search is a branch and bound over those entries, and within a stretch that has
none, the best offer is where the marginal utility crosses 0.
"""

import heapq
import math
from collections.abc import Callable
from functools import cache

import numpy as np

from edgewise.pricing.contests import Contest
from edgewise.pricing.game import Game, Offer
from edgewise.pricing.roots import crossing

_NEAR_ZERO = 1e-60
"""The least offer tried, as a fraction of the largest."""
_INSIDE = 1e-10
"""How far inside a stretch its slope is taken, since the slope jumps at the ends."""


def best_offer(game: Game) -> Offer:
    buyer = game.buyer
    # No total grows faster than its offer, so offering more than the resource's weight never pays.
    compute_alone = _peak(
        lambda offer: _margin(game.compute, buyer.compute_weight, offer), 0.0, min(buyer.compute_weight, buyer.budget)
    )
    most = min(buyer.bandwidth_weight, buyer.budget)
    compute_total, bandwidth_total = cache(game.compute.total), cache(game.bandwidth.total)

    def paired(bandwidth: float) -> Offer:
        return Offer(min(compute_alone, buyer.left_after(bandwidth)), bandwidth)

    def utility(paying: float, getting: float | None = None) -> float:
        offer = paired(paying)
        return buyer.utility(offer, compute_total(offer.compute), bandwidth_total(getting or paying))

    @cache
    def slope(bandwidth: float) -> float:
        compute = paired(bandwidth).compute
        forgone = _margin(game.compute, buyer.compute_weight, compute) if compute < compute_alone else 0.0
        return _margin(game.bandwidth, buyer.bandwidth_weight, bandwidth) - forgone

    prices = np.unique(game.bandwidth.price[game.bandwidth.capacity > 0])

    @cache
    def entry(index: int) -> float:
        return most if index == len(prices) else min(game.bandwidth.entry(float(prices[index])), most)

    best = max(0.0, min(most, buyer.left_after(compute_alone)), key=utility)
    stretches = [(-math.inf, 0, len(prices))]
    while stretches:
        bound, first, last = heapq.heappop(stretches)
        if -bound <= utility(best):
            break
        low, high = entry(first), entry(last)
        if last - first > 1:
            middle = (first + last) // 2
            for a, b in ((first, middle), (middle, last)):
                if entry(a) < entry(b):  # At best, the supply of the stretch's far end for the offer at its near end.
                    heapq.heappush(stretches, (-utility(entry(a), entry(b)), a, b))
        elif not low or utility(low) + max(slope(low * (1 + _INSIDE)), 0.0) * (high - low) > utility(best):
            best = max(best, _peak(slope, low, high), key=lambda offer: (utility(offer), -offer))
    return paired(best)


def _margin(contest: Contest, weight: float, offer: float) -> float:
    """What the user gains from one more unit of money offered, less that unit."""
    total = contest.total(offer)
    return weight * total / (1 + total) * contest.elasticity(offer, total) / offer - 1


def _peak(slope: Callable[[float], float], low: float, high: float) -> float:
    """The lowest point from `low` to `high` at which a concave function with this slope is highest."""
    first, last = max(low * (1 + _INSIDE), high * _NEAR_ZERO), high * (1 - _INSIDE)
    if first >= last:
        return low
    point = crossing(slope, first, last)
    return low if point == first else high if point == last else point
