"""`train_fresh`: any of the five learners, on any scenario."""

import hashlib
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from edgewise.errors import InputError, suggestion
from edgewise.files import AnyPath
from edgewise.freshness.bounds import lower_bounds
from edgewise.freshness.learners import mappo, off_policy
from edgewise.freshness.learners.teams import Team, new_team
from edgewise.freshness.policies import MODELS, POLICIES, Policy
from edgewise.freshness.runs import WARM_UP, simulate
from edgewise.freshness.scenario import Scenario
from edgewise.freshness.simulator import World
from edgewise.learning.course import Course, Trees
from edgewise.learning.keys import key_of
from edgewise.progress import Progress, silent
from edgewise.training import Training
from edgewise.validation import real_number, whole_number

_REWARDS = ("own", "shared")
_MOST_AGENTS = {"mappo": 2000, "actor-critic": 150}
"""For the others it is 300: each critic sees every agent."""
_CRITICS_FIRST = 200
"""The updates before the actors move. A new critic is still sinking to its level, and takes any action for the
cause.
"""
_EXAM_SLOTS, _EXAM_SEEDS = 400, 16


def train_fresh(
    output: AnyPath,
    scenario: Scenario | None = None,
    *,
    model: str = "mappo",
    updates: int | None = None,
    reward: str = "own",
    first_come: bool = False,
    omega: float = 0.5,
    learning_rate: float | None = None,
    batch: int = 128,
    varied: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Training:
    """Train a freshness policy into the file `output`. If that holds this run, cut short, it goes on to the same end.

    `first_come` holds terminals to the oldest packet. `reward`, `batch` and the mixing's `omega` are for the paper's
    methods, whose critics learn at twice the `learning_rate`. `varied` has mappo train on scenarios round this one.
    """
    scenario = scenario or Scenario()
    for kind, given, known in (("model", model, MODELS), ("reward", reward, _REWARDS)):
        if given not in known:
            raise InputError(f'there is no {kind} "{given}". {suggestion(given, known)}')
    if (model == "mappo" and reward != "own") or (model != "mappo" and varied):
        raise InputError(
            "the shared reward is for the paper's methods, and varied scenarios are for mappo. Leave it out."
        )
    if sum(scenario.counts) > (most := _MOST_AGENTS.get(model, 300)):
        raise InputError(
            f"{model} trains on up to {most:,} terminals and stations. Train mappo on fewer: "
            "it then runs on any number."
        )
    world = World.of(scenario)
    settings: dict[str, Any] = {
        "updates": whole_number(
            "updates", (500 if model == "mappo" else 3000) if updates is None else updates, 1, 10**8
        ),
        "seed": whole_number("seed", seed, 0),
        "reward": "shared" if model == "actor-critic" else reward,
        "first come": bool(first_come),
        "omega": real_number("omega", omega, 0, 1),
        "learning rate": real_number(
            "learning rate",
            (8e-3 if model == "mappo" else 1e-3) if learning_rate is None else learning_rate,
            1e-12,
            1e30,
        ),
        "batch": whole_number("batch", batch, 1, 4096),
        "varied": bool(varied),
        "terminals": scenario.counts[0],
        "stations": scenario.counts[1],
        "capacities": list(world.capacities),
        "digest of scenario": hashlib.sha256(
            b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(world))
        ).hexdigest()[:12],
    }
    course = Course(output, model, settings)
    team = new_team(model, settings, key_of(seed, 0, 2000))
    trees, update = _mappo(scenario, team, settings) if model == "mappo" else _paper(world, team, model, settings)
    course.run(trees, update, lambda team: exam_age(world, team.policy), "mean age {:.2f} slots", progress)
    baselines = {name: exam_age(world, POLICIES[name]) for name in ("fcfs", "newest", "max-weight")}
    baselines["lower bound"] = max(lower_bounds(scenario, world).values())
    judged_on = f"{_EXAM_SEEDS} unseen seeds"
    return Training(
        model,
        settings,
        "mean age in slots",
        judged_on,
        course.curve,
        baselines,
        course.resumed_at,
        f"fresh --policy {output}",
    )


def exam_age(world: World, policy: Policy) -> float:
    """The mean age on seeds that training never draws."""
    sums = simulate(world, policy, _EXAM_SLOTS, [(0, run, 1000) for run in range(_EXAM_SEEDS)])
    return float(sums.age.mean()) / (_EXAM_SLOTS - WARM_UP)


def _rate(settings: dict[str, Any], count: int) -> float:
    """The learning rate, which falls to nothing over the second half."""
    return settings["learning rate"] * min(1, 2 * (1 - count / settings["updates"]))


def _paper(
    world: World, team: Team, model: str, settings: dict[str, Any]
) -> tuple[Trees, Callable[[Trees, int], Trees]]:
    seed, omega = settings["seed"], np.array(settings["omega"], np.float32)

    def update(trees: Trees, count: int) -> Trees:
        rates = np.array([count >= _CRITICS_FIRST, 2], np.float32) * _rate(settings, count)
        rules = off_policy.Rules(model, settings["reward"] == "own", settings["batch"], rates, omega)
        return off_policy.update((world, rules), trees, np.array(count), key_of(seed, count, 2001))

    return jax.tree.map(jnp.copy, off_policy.start(world, team, model, 64, key_of(seed, 1, 2000))), update


def _mappo(scenario: Scenario, team: Team, settings: dict[str, Any]) -> tuple[Trees, Callable[[Trees, int], Trees]]:
    seed, random = settings["seed"], np.random.default_rng(settings["seed"])
    each = [
        World.of(_near(scenario, random) if settings["varied"] and run % 2 else scenario) for run in range(mappo.RUNS)
    ]
    worlds = jax.tree.map(lambda *leaves: jnp.asarray(np.array(leaves)), *each)

    def update(trees: Trees, count: int) -> Trees:
        rate = np.array(_rate(settings, count), np.float32)
        return mappo.update(worlds, trees, np.array(count), rate, key_of(seed, count, 2001))

    return mappo.start(worlds, team, key_of(seed, 1, 2000)), update


def _near(scenario: Scenario, random: np.random.Generator) -> Scenario:
    """Another terrain of the same kind, and up to three times more or less traffic, bandwidth and compute."""
    traffic, bandwidth, compute = 3 ** random.uniform(-1, 1, 3)
    kinds = (
        ["3gpp-umi", "3gpp-uma"]
        if scenario.terrain.startswith("3gpp")
        else ["suburban", "urban", "dense-urban", "high-rise"]
    )
    return scenario.replace(
        terrain=str(random.choice(kinds)),
        arrival_probability=min(scenario.arrival_probability * traffic, 1.0),
        bandwidth=max(scenario.bandwidth * bandwidth, 1e3),
        cycles_per_bit=scenario.cycles_per_bit / compute,
    )
