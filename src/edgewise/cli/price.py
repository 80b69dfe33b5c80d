from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import edgewise as ew
from edgewise.cli import options
from edgewise.cli.output import note_examples, show
from edgewise.cli.saving import Files


def price(
    context: Context,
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
    report: options.Report = None,
    figure: options.Figure = None,
) -> None:
    """Say what to offer, and what each server supplies for it."""
    files = Files.checked(context, [workflow, servers], report=report, figure=figure)
    job = None if workflow is None else options.load_workflow(workflow, reference_speed, cycles_per_bit)
    sellers = options.load_servers(servers)
    note_examples(servers=servers)
    result = ew.price(sellers, job, method=method, seed=seed)
    show(result, as_json)
    files.write(result)
