"""One pass of gradient descent over a batch."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import optax
from jaxtyping import Array

Networks = TypeVar("Networks")
ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99))


def descend(
    loss: Callable[..., Array], networks: Networks, moments: Any, batch: tuple[Any, ...], parts: int, rate: Array
) -> tuple[Networks, Any]:
    """A step on `loss(networks, *part)` for each of so many parts of the batch's first axis."""

    def step(state: tuple[Networks, Any], part: tuple[Any, ...]) -> tuple[tuple[Networks, Any], None]:
        changes, moments = ADAM.update(jax.grad(loss)(state[0], *part), state[1])
        return (optax.apply_updates(state[0], optax.tree.scale(-rate, changes)), moments), None

    divided = jax.tree.map(lambda whole: whole.reshape(parts, -1, *whole.shape[1:]), batch)
    return jax.lax.scan(step, (networks, moments), divided)[0]
