"""The mixing of `fed-drl` as a Flower strategy."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from flwr.common import FitIns, FitRes, Parameters, Scalar, ndarrays_to_parameters, parameters_to_ndarrays
from flwr.server.client_proxy import ClientProxy
from flwr.server.strategy import Strategy

from edgewise.errors import InputError
from edgewise.freshness.learners.critics import mixed
from edgewise.freshness.learners.off_policy import EVERY


class Mixing(Strategy):  # type: ignore[misc]
    """Its parameters are the two arrays of a `Flat`. Each client has a stretch of the terminals, in order.

    A client is sent its own terminals' rows, the mean row, and what is shared. It returns the first and the last.
    """

    def __init__(self, clients: Sequence[ClientProxy], terminals: int, omega: float, updates: int) -> None:
        self.groups = dict(zip(clients, np.array_split(np.arange(terminals), len(clients)), strict=True))
        self.terminals, self.omega, self.updates = terminals, omega, updates
        self.config: dict[str, Scalar] = {}
        """What every client is told in each round."""

    def configure_fit(
        self, server_round: int, parameters: Parameters, client_manager: Any
    ) -> list[tuple[ClientProxy, FitIns]]:
        terminals, shared = parameters_to_ndarrays(parameters)
        config = self.config | {"first update": (server_round - 1) * EVERY}
        return [
            (
                client,
                FitIns(
                    ndarrays_to_parameters([terminals[rows], terminals.mean(axis=0), shared]),
                    config | {"first row": int(rows[0])},
                ),
            )
            for client, rows in self.groups.items()
        ]

    def aggregate_fit(
        self, server_round: int, results: list[tuple[ClientProxy, FitRes]], failures: list[Any]
    ) -> tuple[Parameters, dict[str, Scalar]]:
        answers = {client: parameters_to_ndarrays(result.parameters) for client, result in results}
        for number, (client, rows) in enumerate(self.groups.items(), 1):
            if len(answer := answers.get(client, [])) != 2 or len(answer[0]) != len(rows):
                raise InputError(f"Flower: group {number} was lost. The same command goes on from the last checkpoint.")
        terminals, shared = zip(*map(answers.__getitem__, self.groups), strict=True)
        omega = self.omega if server_round * EVERY <= self.updates else 1.0  # A last, short round ends unmixed.
        rows = np.asarray(mixed(jnp.concat(terminals), omega, self.terminals))
        return ndarrays_to_parameters([rows, np.mean(shared, axis=0)]), {}

    def initialize_parameters(self, client_manager: Any) -> None:
        """The leader sets them."""

    def configure_evaluate(self, server_round: int, parameters: Parameters, client_manager: Any) -> list[Any]:
        """The leader judges the whole team itself."""
        return []

    def aggregate_evaluate(self, server_round: int, results: Any, failures: Any) -> tuple[None, dict[str, Scalar]]:
        return None, {}

    def evaluate(self, server_round: int, parameters: Parameters) -> None:
        """As for `configure_evaluate`."""
