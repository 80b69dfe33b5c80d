"""The user's globally best offer, given only a way to learn what each offer buys.

The total compute is concave in its offer, capacities or not. The total bandwidth is concave only between the offers
at which a dearer server enters. So the search is a branch and bound over stretches of the bandwidth offer, and within a
stretch in which none enters, the best offer is where the marginal utility crosses 0.
"""

import heapq
import math
from collections.abc import Callable
from functools import cache

from edgewise.pricing.roots import crossing
from edgewise.pricing.terms import Buyer, Offer, Reply

Curve = Callable[[float], Reply]
Split = Callable[[float, float], float | None]
"""An offer between these two at which to divide them, or None if no server enters between them."""

_NOTHING = Reply(0.0, 0.0, 0)


def best_offer(buyer: Buyer, compute: Curve, bandwidth: Curve, tolerance: float, split: Split | None = None) -> Offer:
    """`tolerance` is relative. Without `split`, a stretch is halved until it has as many sellers at both ends."""
    compute, bandwidth = _remembered(compute), _remembered(bandwidth)
    compute_alone = _peak(lambda offer: _gain(compute, buyer.compute_weight, offer), 0.0, buyer.most.compute, tolerance)
    most = buyer.most.bandwidth

    def paired(offer: float) -> Offer:
        return Offer(min(compute_alone, buyer.left_after(offer)), offer)

    def utility(paying: float, getting: float | None = None) -> float:
        offer = paired(paying)
        return buyer.utility(offer, compute(offer.compute).total, bandwidth(getting or paying).total)

    def price(offer: float) -> float:
        """Of one more unit of money for bandwidth: itself, or, where the budget binds, what it would gain as
        compute.
        """
        other = paired(offer).compute
        return max(_gain(compute, buyer.compute_weight, other), 1.0) if other < compute_alone else 1.0

    def gain(offer: float) -> float:
        return _gain(bandwidth, buyer.bandwidth_weight, offer) / price(offer)

    def halve(low: float, high: float) -> float | None:
        alike = bandwidth(low or high * tolerance).sellers == bandwidth(high).sellers
        return None if alike or high < low * (1 + tolerance) else math.sqrt(low * high) or high / 8

    def worth_a_look(low: float, high: float) -> bool:
        inside = low * (1 + 100 * tolerance)
        return (
            not low
            or utility(low) + price(inside) * (gain(inside) - 1) * (high - low) > utility(best)
            or inside >= high
        )

    best = max(0.0, min(most, buyer.left_after(compute_alone)), most, key=lambda offer: (utility(offer), -offer))
    stretches = [(-math.inf, 0.0, most)] if most else []
    while stretches and -stretches[0][0] > utility(best):
        _, low, high = heapq.heappop(stretches)
        if middle := (split or halve)(low, high):
            best = max(best, middle, key=utility)
            for near, far in ((low, middle), (middle, high)):  # At best, the far end's supply for the near end's offer.
                heapq.heappush(stretches, (-utility(near, far), near, far))
        elif worth_a_look(low, high):
            best = max(best, _peak(gain, low, high, tolerance), key=lambda offer: (utility(offer), -offer))
    return paired(best)


def _remembered(curve: Curve) -> Curve:
    return cache(lambda offer: curve(offer) if offer > 0 else _NOTHING)


def _gain(curve: Curve, weight: float, offer: float) -> float:
    """What one more unit of money offered is worth to the user."""
    total, elasticity, _ = curve(offer)
    return weight * total / (1 + total) * elasticity / offer if offer else math.inf


def _peak(gain: Callable[[float], float], low: float, high: float, tolerance: float) -> float:
    """The lowest offer from `low` to `high` at which a falling `gain` is down to 1. It may jump at the ends."""
    first, last = low * (1 + 100 * tolerance), high * (1 - 100 * tolerance)
    if first >= last:
        return low
    if not low:
        first = last / 8
        while gain(first) <= 1:
            if first < high * tolerance**2:
                return 0.0
            first, last = first / 64, first
    point = crossing(lambda offer: math.log(min(max(gain(offer), 1e-3), 1e3)), first, last, tolerance)
    return low if point == low * (1 + 100 * tolerance) else high if point == high * (1 - 100 * tolerance) else point
