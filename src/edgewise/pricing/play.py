"""One play of the learning game (section 5 of the paper): what each party sees, may do and earns.

Each function takes one party's own secrets and what is public, and no more. They work on NumPy and JAX arrays alike,
whose last axis is (compute, bandwidth). An action runs from 0 to 1, on a log scale.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from edgewise.pricing.terms import BANDWIDTH, COMPUTE, Buyer

Array = Any

SPAN = 10.0
"""Actions cover this many factors of e. An action of 0 gives nothing at all."""
OPENING = 0.85
"""The action that a party starts from, knowing nothing."""
HISTORY = 4
"""The rounds that a party remembers (L)."""
PENALTY = 20.0
"""On all that was offered, where that is past the budget (mu)."""
_POWERS = np.array([COMPUTE.power, BANDWIDTH.power], np.float32)
_TINY = 1e-30


class UserSecrets(NamedTuple):
    weights: Array
    most: Array
    budget: Array

    @classmethod
    def of(cls, buyer: Buyer) -> Self:
        return cls(np.array(buyer[:2]), np.array(buyer.most), np.array(buyer.budget))


class ServerSecrets(NamedTuple):
    price: Array
    capacity: Array


def offer_of(user: UserSecrets, action: Array) -> Array:
    return user.most * _scale(action)


def supply_of(server: ServerSecrets, offer: Array, action: Array) -> Array:
    """The most is its capacity, or what would cost it half of the `offer` that it has seen."""
    return action.__array_namespace__().minimum((offer / 2 / server.price) ** (1 / _POWERS), server.capacity) * _scale(
        action
    )


def user_reward(user: UserSecrets, offer: Array, totals: Array) -> Array:
    """Eq. 30, in a part for each resource."""
    too_dear = offer.sum(axis=-1, keepdims=True) > user.budget
    return user.weights * offer.__array_namespace__().log1p(totals) - offer * (1 + PENALTY * too_dear)


def server_reward(server: ServerSecrets, offer: Array, supply: Array, totals: Array) -> Array:
    """Eq. 31, in a part for each resource."""
    return offer * supply / (totals + _TINY) - server.price * supply**_POWERS


def user_view(past_offers: Array, past_totals: Array) -> Array:
    """The logarithms of the last rounds' offers and totals."""
    xp = past_offers.__array_namespace__()
    return xp.log(xp.concat([past_offers, past_totals], axis=-1) + 1e-9).reshape(-1)


def server_view(offer: Array, past_offers: Array, past_others: Array) -> Array:
    """The logarithm of the offer over the last one, then those of the last rounds' offers and of the others' totals."""
    xp = offer.__array_namespace__()
    change = xp.clip(xp.log((offer + _TINY) / (past_offers[-1] + _TINY)), -SPAN, SPAN)
    return xp.concat([change, user_view(past_offers, xp.maximum(past_others, 0))])


def remember(past: Array, latest: Array) -> Array:
    return past.__array_namespace__().concat([past[1:], latest[None]])


def _scale(action: Array) -> Array:
    xp = action.__array_namespace__()
    return xp.exp(SPAN * (xp.minimum(action, 1) - 1)) * (action > 0)
