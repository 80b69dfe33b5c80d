from typing import Annotated

from typer import Context, Exit, Option

import edgewise as ew
from edgewise.cli import options
from edgewise.cli.output import complain, note_examples, progress_bar, show
from edgewise.cli.saving import Files


def plan(
    context: Context,
    workflow: options.OptionalWorkflowFile = None,
    servers: options.ServersFile = None,
    deadline: Annotated[
        str | None, Option(metavar="TIME", help="Pay the least that finishes in this time, such as 90s.")
    ] = None,
    spend: Annotated[float | None, Option(metavar="MONEY", help="Finish as soon as this sum allows.")] = None,
    pricing: Annotated[str, Option(metavar="METHOD", help="How to find the price; see `price`.")] = "exact",
    scheduler: options.SchedulerName = "search",
    time_limit: options.TimeLimit = None,
    sharing: options.Sharing = "whole",
    weights: options.Weights = None,
    samples: options.Samples = 1,
    reference_speed: options.ReferenceSpeed = None,
    cycles_per_bit: options.CyclesPerBit = 1000,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    report: options.Report = None,
    figure: options.Figure = None,
    csv: options.Csv = None,
    trace: options.Trace = None,
) -> None:
    """Price the servers, then schedule a workflow on what was bought."""
    files = Files.checked(context, [workflow, servers], report=report, figure=figure, csv=csv, trace=trace)
    inputs = options.load_workflow(workflow, reference_speed, cycles_per_bit), options.load_servers(servers)
    note_examples(workflow=workflow, servers=servers)
    missed = False
    try:
        with progress_bar("Planning") as progress:
            result = ew.plan(
                *inputs,
                deadline=deadline,
                spend=spend,
                pricing=pricing,
                scheduler=scheduler,
                time_limit=options.seconds(time_limit),
                sharing=sharing,
                weights=weights,
                samples=samples,
                seed=seed,
                progress=progress,
            )
    except ew.DeadlineMissed as error:
        result, missed = error.plan, True
        if as_json:
            complain(str(error))
    show(result, as_json)
    files.write(result)
    raise Exit(int(missed))
