"""`train_fresh`: any of the five learners, on any scenario."""

from edgewise.files import AnyPath
from edgewise.freshness.bounds import lower_bounds
from edgewise.freshness.learners.learner import Learner
from edgewise.freshness.policies import POLICIES, Policy
from edgewise.freshness.runs import WARM_UP, simulate
from edgewise.freshness.scenario import Scenario
from edgewise.freshness.simulator import World
from edgewise.learning.course import Course
from edgewise.progress import Progress, silent
from edgewise.training import Training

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
    learner = Learner.of(scenario, model, updates, reward, first_come, omega, learning_rate, batch, varied, seed)
    world, settings = learner.world, learner.settings
    course = Course(output, model, settings)
    course.run(
        learner.start(), learner.update, lambda team: exam_age(world, team.policy), "mean age {:.2f} slots", progress
    )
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
