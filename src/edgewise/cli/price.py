from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import edgewise as ew
from edgewise.cli import options
from edgewise.cli.output import note_examples, show


def price(
    workflow: Annotated[
        Path | None,
        Argument(metavar="WORKFLOW", help="The workflow that the servers price for. Default: one small task."),
    ] = None,
    servers: options.ServersFile = None,
    method: Annotated[str, Option(metavar="NAME", help="exact.")] = "exact",
    reference_speed: options.ReferenceSpeed = None,
    cycles_per_bit: options.CyclesPerBit = 1000,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Say what to offer, and what each server supplies for it."""
    job = None if workflow is None else options.load_workflow(workflow, reference_speed, cycles_per_bit)
    sellers = options.load_servers(servers)
    note_examples(servers=servers)
    show(ew.price(sellers, job, method=method, seed=seed), as_json)
