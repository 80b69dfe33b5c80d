from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

import edgewise as ew
from edgewise.cli import options
from edgewise.cli.output import complain, progress_bar, show
from edgewise.cli.saving import Files

train = Typer(help="Train a network.", no_args_is_help=True)


@train.command()
def scheduler(
    context: Context,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The checkpoint. A run cut short resumes from it.")
    ],
    workflows: Annotated[
        list[Path] | None, Argument(metavar="WORKFLOW...", help="Your own. Default: generated graphs.")
    ] = None,
    servers: Annotated[
        Path | None, Option(metavar="FILE", help="Your own. Default: generated fleets of 2 to 8.")
    ] = None,
    model: Annotated[str, Option("--model", "--scheduler", metavar="learned|s2s", help="Which network.")] = "learned",
    updates: Annotated[int, Option(metavar="N", help="Each learns from about 12,000 placements.")] = 1000,
    sharing: options.Sharing = "whole",
    reference_speed: options.ReferenceSpeed = None,
    cycles_per_bit: options.CyclesPerBit = 1000,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    report: options.Report = None,
    figure: options.Figure = None,
) -> None:
    """Train a scheduler, and judge it against heft on graphs kept out of training."""
    files = Files.checked(context, [output, servers, *(workflows or [])], report=report, figure=figure)
    loaded = [options.load_workflow(path, reference_speed, cycles_per_bit) for path in workflows or []]
    fleet = ew.read_servers(servers) if servers else None
    try:
        with progress_bar("Training", logged=True) as progress:
            result = ew.train_scheduler(
                output, loaded, fleet, model=model, updates=updates, sharing=sharing, seed=seed, progress=progress
            )
    except KeyboardInterrupt:
        complain("Stopped. The same command goes on from the last checkpoint.")
        raise Exit(130) from None
    show(result, as_json)
    files.write(result)
