from typing import Annotated

from typer import Option

import edgewise as ew
from edgewise.cli import options
from edgewise.cli.output import note_examples, progress_bar, show


def plan(
    workflow: options.OptionalWorkflowFile = None,
    servers: options.ServersFile = None,
    pricing: Annotated[str, Option(metavar="METHOD", help="How to find the price; see `price`.")] = "exact",
    scheduler: options.SchedulerName = "search",
    time_limit: options.TimeLimit = None,
    sharing: options.Sharing = "whole",
    reference_speed: options.ReferenceSpeed = None,
    cycles_per_bit: options.CyclesPerBit = 1000,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Price the servers, then schedule a workflow on what was bought."""
    inputs = options.load_workflow(workflow, reference_speed, cycles_per_bit), options.load_servers(servers)
    note_examples(workflow=workflow, servers=servers)
    with progress_bar("Planning") as progress:
        result = ew.plan(
            *inputs,
            pricing=pricing,
            scheduler=scheduler,
            time_limit=options.seconds(time_limit),
            sharing=sharing,
            seed=seed,
            progress=progress,
        )
    show(result, as_json)
