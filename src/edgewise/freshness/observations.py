"""What a terminal and a station see, as numbers of about the size of 1."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from edgewise.freshness.queues import Queue
from edgewise.freshness.simulator import State, World

_KM = 1e3
_TEN_SLOTS = 10.0


def terminal_views(world: World, state: State) -> Float[Array, "terminals seen"]:
    """Its position, age and last share; where each station is from it; and its two queues."""
    stations = (state.stations[:, :, None] - state.terminals[:, None]).reshape(-1, world.terminals.count) / _KM
    own = jnp.stack([state.ages / _TEN_SLOTS, state.last_share])
    return jnp.concat(
        [
            state.terminals / _KM,
            own,
            stations,
            *(_packets(world, state, queue) for queue in (state.cache, state.offload)),
        ]
    ).T


def station_views(world: World, state: State) -> Float[Array, "stations terminals 6"]:
    """For each terminal: where it is from the station, its age, its most age to save, its last share, and if it
    asked here.
    """
    shape = (world.stations.count, world.terminals.count)
    offsets = (state.terminals[:, None] - state.stations[:, :, None]) / _KM
    facts = (
        state.ages / _TEN_SLOTS,
        state.age_saved.max(axis=0) / _TEN_SLOTS,
        state.last_share,
        state.last_station[None] == jnp.arange(shape[0])[:, None],
    )
    return jnp.stack([*offsets, *(jnp.broadcast_to(fact, shape) for fact in facts)], axis=-1)


def _packets(world: World, state: State, queue: Queue) -> Float[Array, "3*capacity terminals"]:
    """For each place: whether it holds a packet, the age that delivering it would save, and its bits left."""
    saved = jnp.maximum(queue.birth - state.newest[None], 0) / _TEN_SLOTS
    return jnp.concat([queue.held, saved, queue.held * queue.left / world.sizes.mean()])
