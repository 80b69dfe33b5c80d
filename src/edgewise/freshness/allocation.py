"""How each station divides its band among the terminals that ask it."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

Numbers = Float[Array, " terminals"]
_FEW = 64
"""Up to so many terminals, comparing every pair is quicker than sorting."""


class Demands(NamedTuple):
    """Each terminal's request, as its station sees it."""

    station: Int[Array, " terminals"]
    """-1 if it sends nothing."""
    bits: Numbers
    age_saved: Int[Array, " terminals"]
    clarity: Numbers
    """The signal over the noise, in the whole band."""
    share_needed: Numbers
    """To finish the packet in this slot."""


class Allocation(eqx.Module):
    """A number for each request, from `weights` or `priorities`."""

    numbers: Numbers
    in_turn: bool = eqx.field(static=True)


def weights(numbers: Numbers) -> Allocation:
    """Each station splits its band in proportion to these, or equally if all of its own are 0."""
    return Allocation(numbers, False)


def priorities(numbers: Numbers) -> Allocation:
    """From the highest down, each request gets the share that it needs. The first that does not fit gets the rest."""
    return Allocation(numbers, True)


def shares_of(demands: Demands, allocation: Allocation, stations: int) -> Numbers:
    asking, numbers = demands.station >= 0, jnp.nan_to_num(allocation.numbers.astype(jnp.float32))
    if allocation.in_turn:
        needs = jnp.where(asking, jnp.minimum(demands.share_needed, 1), 0)
        return jnp.clip(1 - _taken_before(demands.station, numbers, needs, stations), 0, needs)

    def total(amounts: Numbers) -> Numbers:
        """Over all who ask the same station."""
        return jnp.zeros(stations + 1).at[demands.station].add(amounts)[demands.station]

    numbers = jnp.clip(numbers, 0, 1e30)
    numbers = jnp.where(total(numbers) > 0, numbers, 1.0)
    return jnp.where(asking, numbers / total(numbers), 0)


def _taken_before(station: Int[Array, " terminals"], priority: Numbers, needs: Numbers, stations: int) -> Numbers:
    """What the requests ahead of each need of its station. Of two equals, the first terminal is ahead."""
    index = jnp.arange(len(station))
    if len(station) <= _FEW:
        ahead = (priority[:, None] > priority[None]) | (
            (priority[:, None] == priority[None]) & (index[:, None] < index[None])
        )
        return jnp.where(ahead & (station[:, None] == station[None]), needs[:, None], 0).sum(axis=0)

    # A band serves few requests in a slot, so serving each station's next one at a time beats a sort.
    def serve(state: tuple[Numbers, Array, Array]) -> tuple[Numbers, Array, Array]:
        taken, waiting, used = state
        top = jnp.full(stations + 1, -jnp.inf).at[station].max(jnp.where(waiting, priority, -jnp.inf))
        first = (
            jnp.full(stations + 1, len(index))
            .at[station]
            .min(jnp.where(waiting & (priority == top[station]), index, len(index)))
        )
        served = index == first[station]
        taken, used = jnp.where(served, used[station], taken), used + jnp.append(needs, 0)[first]
        return taken, waiting & ~served & (used[station] < 1), used

    return jax.lax.while_loop(
        lambda state: state[1].any(), serve, (jnp.ones(len(index)), station >= 0, jnp.zeros(stations + 1))
    )[0]
