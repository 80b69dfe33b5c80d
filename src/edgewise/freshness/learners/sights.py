"""What a learning agent makes of its observation: a few numbers for each thing that it could pick.

They are logarithms and flags, and none counts the terminals or the stations, so one network can serve any scenario.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from edgewise.freshness.allocation import Demands, priorities, shares_of
from edgewise.freshness.queues import Places, Queue, best
from edgewise.freshness.simulator import Request, State, World

OWN, OPTION, DEMAND = 9, 9, 12


class Sights(NamedTuple):
    """Each terminal's own. The three lists are for what to process, what to send and where; in a queue, 0 is none."""

    own: Float[Array, "terminals own"]
    options: tuple[Float[Array, "terminals options option"], ...]
    allowed: tuple[Bool[Array, "terminals options"], ...]


def sights_of(world: World, state: State, first_come: bool) -> Sights:
    """With `first_come`, a terminal may pick only the oldest packet of each queue."""
    cache, offload, usual = state.cache, state.offload, world.sizes[len(world.sizes) // 2]
    # What the whole band of each station would carry in a slot.
    carried = jnp.log(world.channel.bits(world.channel.clarity(state.distances), jnp.ones(())) + 1e-9)
    nearest, saved = carried.max(axis=0), state.age_saved
    worth = jnp.log((saved + 0.1) * usual / jnp.maximum(offload.left, 1e-2 * usual))
    most_worth = jnp.where(offload.held, worth, -3).max(axis=0)
    own = [
        jnp.log(state.ages) - 1.5,
        jnp.log1p(saved.max(axis=0)) - 1,
        most_worth / 2,
        jnp.log1p(jnp.maximum(cache.birth.max(axis=0) - state.newest, 0)) - 1,
        state.last_share,
        _clipped(jnp.log(usual) - nearest),
        jnp.log(world.arrival_probability) + 1,
        _clipped(jnp.log(usual / world.processed)),
        jnp.log(world.terminals.count / world.stations.count / 8) / 2,
    ]
    process = _packets(state, cache, [jnp.log1p(cache.left / world.processed), cache.birth > state.newest[None]])
    send = _packets(state, offload, [_clipped(worth - most_worth[None]), saved > 0])
    behind, load = _clipped(carried - nearest[None]), _loads(world, state)
    mine = jnp.where(behind == 0, load[:, None], -9).max(axis=0, keepdims=True)
    asked = jnp.arange(world.stations.count)[:, None] == state.last_station[None]
    station = [
        2 * behind,
        behind == 0,
        _clipped(jnp.log(usual) - carried),
        load[:, None],
        load[:, None] - mine,
        behind * most_worth[None],
        jnp.exp(4 * behind),
        asked & (state.last_share == 0)[None],
        asked * state.last_share[None],
    ]
    allowed = (
        *(_with_none(_pickable(queue, first_come), True).T for queue in (cache, offload)),
        jnp.ones(carried.T.shape, bool),
    )
    return Sights(_columns(own), (process, send, _columns(station).swapaxes(0, 1)), allowed)


def request_of(picks: tuple[Array, ...]) -> Request:
    return Request(picks[0] - 1, picks[1] - 1, picks[2])


def demand_sights(world: World, state: State, demands: Demands) -> Float[Array, "terminals demand"]:
    """Each request as its station sees it, beside what the station is asked for in all."""
    need = jnp.minimum(demands.share_needed, 1) * (demands.station >= 0)
    asked = jnp.zeros(world.stations.count + 1).at[demands.station].add(need)[demands.station]
    saved, waited = jnp.log(demands.age_saved + 0.1), jnp.log(state.ages - demands.age_saved + 0.5)
    shares = [_clipped(jnp.log(demands.share_needed + 1e-9)), need, demands.share_needed > 1, jnp.log1p(asked) - 1]
    # How it would fare if the most age per share went first, which tells what fits beside what.
    given = shares_of(demands, priorities(saved - shares[0]), world.stations.count)
    shares += [given / demands.share_needed, given >= demands.share_needed, demands.station == state.last_station]
    bits = demands.bits / world.sizes[len(world.sizes) // 2]
    return _columns([saved, waited, jnp.log(state.ages) - 1.5, *shares, bits, jnp.log(world.arrival_probability) + 1])


def _packets(state: State, queue: Queue, more: list[Array]) -> Array:
    newest = queue.birth == queue.birth.max(axis=0, keepdims=True)
    facts = [
        queue.started,
        newest,
        jnp.log1p(jnp.maximum(queue.birth - state.newest[None], 0)),
        jnp.log1p(state.slot - queue.birth) / 2,
        queue.left / queue.size,
        queue.birth == state.slot - 1,
        *more,
    ]
    none = _with_none(jnp.zeros_like(queue.held), True)
    return _columns([none, *(_with_none(jnp.where(queue.held, fact, 0), 0) for fact in facts)]).swapaxes(0, 1)


def _pickable(queue: Queue, first_come: bool) -> Places:
    return queue.at(best(-queue.birth, queue.held)) if first_come else queue.held


def _loads(world: World, state: State) -> Float[Array, " stations"]:
    """The logarithm of how much of the terminals' area is nearest to each station, against an even share of it."""
    distances = ((state.stations[:, :, None] - world.terminals.haunts()[:, None]) ** 2).sum(axis=0)
    return jnp.log((distances == distances.min(axis=0, keepdims=True)).mean(axis=1) * world.stations.count + 0.1)


def _with_none(rows: Array, value: float) -> Array:
    return jnp.pad(rows, [(1, 0), (0, 0)], constant_values=value)


def _columns(facts: list[Array]) -> Array:
    return jnp.stack(jnp.broadcast_arrays(*facts), axis=-1, dtype=jnp.float32)


def _clipped(logarithm: Array) -> Array:
    return jnp.clip(logarithm, -4, 4)
