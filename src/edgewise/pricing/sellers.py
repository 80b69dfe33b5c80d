"""A seller in this process."""

from dataclasses import replace

from edgewise.pricing.game import Game
from edgewise.pricing.terms import Resource


class LocalSeller:
    """One server of a game, which answers questions and keeps its costs to itself."""

    def __init__(self, game: Game, server: int) -> None:
        self._own = [
            replace(contest, price=contest.price[server], capacity=contest.capacity[server])
            for contest in (game.compute, game.bandwidth)
        ]

    def capacity(self, resource: Resource) -> float:
        return float(self._own[resource.index].capacity)

    def wanted(self, resource: Resource, offer: float, total: float) -> float:
        return float(self._own[resource.index].wanted(offer, total))
