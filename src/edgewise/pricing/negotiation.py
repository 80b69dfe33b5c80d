"""The buyer's side of a negotiation: the exact equilibrium, from questions and answers alone."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from edgewise.pricing.offers import best_offer
from edgewise.pricing.terms import BANDWIDTH, COMPUTE, Buyer, Outcome, Reply, Resource
from edgewise.pricing.transcript import Transcript
from edgewise.progress import Progress

_TOLERANCE = 1e-8
_MOST_QUESTIONS = 100
"""About one offer."""


class Seller(Protocol):
    """All that a buyer can learn of a server. Amounts are GHz or Mbit/s."""

    def capacity(self, resource: Resource) -> float: ...

    def wanted(self, resource: Resource, offer: float, total: float) -> float:
        """What it would supply for its share of `offer`, if all sellers together gave `total`."""


def negotiate(buyer: Buyer, sellers: Sequence[Seller], progress: Progress) -> Outcome:
    """A round is one question, put to every seller."""
    transcript = Transcript(len(sellers), progress)
    compute, bandwidth = (_Talks(resource, sellers, transcript) for resource in (COMPUTE, BANDWIDTH))
    offer = best_offer(buyer, compute.reply, bandwidth.reply, _TOLERANCE)
    compute.reply(offer.compute, 1e-12)
    bandwidth.reply(offer.bandwidth, 1e-12)
    return transcript.outcome(converged=compute.agreed and bandwidth.agreed)


class _Talks:
    """The questions about one resource."""

    def __init__(self, resource: Resource, sellers: Sequence[Seller], transcript: Transcript) -> None:
        self.resource, self.sellers, self.transcript = resource, sellers, transcript
        self.capacity = np.array([seller.capacity(resource) for seller in sellers])
        self.known: dict[float, Reply] = {}
        self.agreed = True

    def reply(self, offer: float, tolerance: float = 1e-6) -> Reply:
        """Revise a tentative total, by Newton's method, until the answers add up to it."""
        if not offer:
            self.transcript.add(self.resource, offer, np.zeros(len(self.sellers)))
            return Reply(0.0, 0.0, 0)
        total, low, high, stride = self._guess(offer), 0.0, math.inf, 1.0
        for _ in range(_MOST_QUESTIONS):
            supply = np.array([seller.wanted(self.resource, offer, total) for seller in self.sellers])
            self.transcript.add(self.resource, offer, supply)
            shares, (_, fall) = float(supply.sum()) / total, self.resource.slopes(supply, self.capacity, total)
            step = shares * math.log(shares) / fall if fall else math.copysign(math.inf, shares - 1)
            if abs(step) < tolerance or high < low * (1 + tolerance):
                reply = self.resource.reply(supply, self.capacity, total)
                self.known[offer] = reply = reply._replace(
                    total=total * math.exp(min(max(step, -tolerance), tolerance))
                )
                return reply
            low, high = (total, high) if shares > 1 else (low, total)
            stride = min(2 * stride, 30.0)
            total *= math.exp(min(max(step, -stride), stride))
            if not low < total < high:
                total = math.sqrt(low * high)
        self.agreed = False
        return self.resource.reply(supply, self.capacity, total)

    def _guess(self, offer: float) -> float:
        if not self.known:
            return min(float(self.capacity.sum()), 100.0)
        nearest = min(self.known, key=lambda other: abs(math.log(other / offer)))
        total, elasticity, _ = self.known[nearest]
        return min(total * (offer / nearest) ** elasticity, float(self.capacity.sum()))
