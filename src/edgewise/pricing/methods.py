"""`price`, and the methods that it can use."""

from collections.abc import Iterable

from edgewise.errors import InputError, suggestion
from edgewise.pricing.alternate import alternate
from edgewise.pricing.closed_form import closed_form
from edgewise.pricing.exact import exact
from edgewise.pricing.game import Game
from edgewise.pricing.market import Market
from edgewise.pricing.negotiation import negotiate
from edgewise.pricing.sellers import LocalSeller
from edgewise.pricing.terms import Outcome
from edgewise.progress import Progress, silent
from edgewise.servers import Servers
from edgewise.validation import real_number, whole_number
from edgewise.workflows.graph import Workflow

LEARNERS = ("ppo", "a2c", "greedy", "random")
METHODS = ("exact", "negotiate", "closed-form", "alternate", *LEARNERS)
_MOST_ROUNDS = 100_000


def price(
    servers: Servers,
    workflow: Workflow | None = None,
    *,
    method: str = "exact",
    seed: int = 0,
    rounds: int = 300,
    history_only: bool = False,
    tolerance: float = 1e-6,
    progress: Progress = silent,
) -> Market:
    """The user's best offer for compute and bandwidth, and what each server supplies for it.

    The servers' energy costs depend on the size of `workflow`; without one, they price for a single small task.
    `rounds` and `history_only` (servers do not see the current offer) are for the learners, and `tolerance` is for
    `alternate`.
    """
    if method not in METHODS:
        raise InputError(f'there is no pricing method "{method}". {suggestion(method, METHODS)}')
    if method in LEARNERS:
        return learn_prices(
            servers, workflow, method=method, seeds=[seed], rounds=rounds, history_only=history_only, progress=progress
        )[0]
    if history_only:
        raise InputError(
            f'history-only is an ablation of the learners, and "{method}" is not one. Use the method "ppo".'
        )
    tolerance, game = real_number("tolerance", tolerance, 1e-11, 0.1), Game.of(servers, workflow)
    truth = exact(game)
    match method:
        case "negotiate":
            outcome = negotiate(
                game.buyer, [LocalSeller(game, index) for index in range(len(servers.servers))], progress
            )
        case "alternate":
            outcome = alternate(game, tolerance, progress)
        case _:
            outcome = Outcome(closed_form(game) if method == "closed-form" else truth)
    return Market(game, method, outcome, truth)


def learn_prices(
    servers: Servers,
    workflow: Workflow | None = None,
    *,
    method: str = "ppo",
    seeds: Iterable[int] = (0,),
    rounds: int = 300,
    history_only: bool = False,
    progress: Progress = silent,
) -> list[Market]:
    """`price` by a learner, for several seeds side by side."""
    if method not in LEARNERS:
        raise InputError(f'there is no learner "{method}". {suggestion(method, LEARNERS)}')
    seeds, rounds = [whole_number("seed", seed, 0) for seed in seeds], whole_number("rounds", rounds, 1, _MOST_ROUNDS)
    game = Game.of(servers, workflow)
    from edgewise.pricing.learners.training import learn  # JAX loads only when it is needed.

    outcomes, truth = (
        learn(*game.secrets(), method, seeds, rounds, history_only, progress) if seeds else [],
        exact(game),
    )
    return [Market(game, method, outcome, truth, seed) for seed, outcome in zip(seeds, outcomes, strict=True)]
