"""The Stackelberg equilibrium, from every party's costs."""

import numpy as np

from edgewise.pricing.game import Game
from edgewise.pricing.offers import best_offer
from edgewise.pricing.terms import Round


def exact(game: Game) -> Round:
    prices = np.unique(game.bandwidth.price[game.bandwidth.capacity > 0])
    ranks = {0.0: 0}

    def split(low: float, high: float) -> float | None:
        """The offer at which the middle one of the servers that enter between these two does so."""
        first, last = ranks[low], ranks.get(high, len(prices))
        while last - first > 1:
            entry = game.bandwidth.entry(float(prices[middle := (first + last) // 2]))
            if low < entry < high:
                ranks[entry] = middle
                return entry
            first, last = (middle, last) if entry <= low else (first, middle)
        return None

    return game.equilibrium(best_offer(game.buyer, game.compute.reply, game.bandwidth.reply, 1e-13, split))
