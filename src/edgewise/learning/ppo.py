"""The one PPO loss (Schulman and others, 2017)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Samples = Float[Array, "*samples"]


class Evaluation(NamedTuple):
    """What an actor and a critic make of the actions that were taken."""

    log_probability: Samples
    value: Samples
    entropy: Samples


class Experience(NamedTuple):
    """What was learned by taking them."""

    log_probability: Samples
    advantage: Samples
    target: Samples
    """For the critic."""
    weight: Samples
    """0 for padding, else 1."""


def ppo_loss(
    now: Evaluation, then: Experience, *, clip: float = 0.2, value_weight: float = 0.5, entropy_weight: float = 0.0
) -> Float[Array, ""]:
    """-min(r A, clip(r) A), plus the critic's squared error, less the entropy, where r is the ratio of probabilities.

    A single step on it is A2C, since r is then 1.
    """
    ratio = jnp.exp(now.log_probability - then.log_probability)
    gain = jnp.minimum(ratio * then.advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * then.advantage)
    losses = value_weight * (now.value - then.target) ** 2 - gain - entropy_weight * now.entropy
    return jnp.average(losses, weights=then.weight)


def advantages(
    rewards: Float[Array, " steps"], values: Float[Array, " steps+1"], discount: float, decay: float
) -> Float[Array, " steps"]:
    """Generalised advantage estimation: A_t = delta_t + discount * decay * A_(t+1)."""

    def back(later: Array, surprise: Array) -> tuple[Array, Array]:
        return (now := surprise + discount * decay * later), now

    return jax.lax.scan(back, jnp.zeros(()), rewards + discount * values[1:] - values[:-1], reverse=True)[1]


def standardised(values: Samples, weight: Samples | None = None) -> Samples:
    centred = values - jnp.average(values, weights=weight)
    return centred / jnp.sqrt(jnp.average(centred**2, weights=weight) + 1e-30)
