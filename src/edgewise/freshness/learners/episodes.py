"""Runs side by side to learn from, each started anew now and then."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from edgewise.freshness.simulator import State, World, reset

LENGTH = 192
"""Slots. Where the nodes start matters more than how long they run."""


def renewed(world: World, state: State, due: Array, key: PRNGKeyArray) -> State:
    """The state, or if it is `due`, the start of a new run."""
    return jax.tree.map(lambda new, old: jnp.where(due, new, old), reset(world, key), state)
