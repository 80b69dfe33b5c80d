"""The parts that the learners' networks are built from."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray


class Dense(eqx.Module):
    """A linear layer over the last axis, whatever axes come before it."""

    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __init__(self, inputs: int, outputs: int, key: PRNGKeyArray, scale: float = 1.0) -> None:
        self.weight = jax.random.normal(key, (inputs, outputs)) * (scale / inputs**0.5)
        self.bias = jnp.zeros(outputs)

    def __call__(self, inputs: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        return inputs @ self.weight + jnp.broadcast_to(self.bias, (*inputs.shape[:-1], len(self.bias)))


class Shortcut(eqx.Module):
    """One hidden layer, with a linear path beside it if it is `direct`. It starts out as 0 everywhere."""

    hidden: Dense
    output: Dense
    direct: Dense | None

    def __init__(self, inputs: int, width: int, outputs: int, key: PRNGKeyArray, *, direct: bool = True) -> None:
        self.hidden = Dense(inputs, width, key)
        self.output, self.direct = Dense(width, outputs, key, 0.0), Dense(inputs, outputs, key, 0.0) if direct else None

    def __call__(self, inputs: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        outputs = self.output(jnp.tanh(self.hidden(inputs))) / len(self.hidden.bias) ** 0.5
        return outputs + self.direct(inputs) if self.direct else outputs
