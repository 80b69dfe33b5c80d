"""`price`, and the methods that it can use."""

from edgewise.errors import InputError, suggestion
from edgewise.pricing.exact import best_offer
from edgewise.pricing.game import Game
from edgewise.pricing.market import Market
from edgewise.servers import Servers
from edgewise.workflows.graph import Workflow

METHODS = ("exact",)


def price(servers: Servers, workflow: Workflow | None = None, *, method: str = "exact", seed: int = 0) -> Market:
    """The user's best offer for compute and bandwidth, and what each server supplies for it.

    The servers' energy costs depend on the size of `workflow`; without one, they price for a single small task.
    """
    if method not in METHODS:
        raise InputError(f'there is no pricing method "{method}". {suggestion(method, METHODS)}')
    game = Game.of(servers, workflow)
    return Market.settle(game, method, best_offer(game))
