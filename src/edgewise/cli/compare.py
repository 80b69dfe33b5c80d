from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

import edgewise as ew
from edgewise.cli import options
from edgewise.cli.output import note_examples, resumable, show
from edgewise.cli.saving import Files


def compare(
    context: Context,
    study: Annotated[
        Path | None,
        Argument(metavar="STUDY.toml", help="As `init study` prints. Or a folder of results, to show it again."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FOLDER", help="For the results. Default: STUDY-results.")
    ] = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    seed: options.AddedSeed = 0,
    as_json: options.Json = False,
    report: options.Report = None,
    figure: options.Figure = None,
) -> None:
    """Compare methods over inputs, settings and seeds. No run is done twice."""
    from edgewise.examples import FOLDER

    files = Files.checked(context, [study], report=report, figure=figure)
    note_examples(study=study)
    if study and (study.is_dir() or study.suffix.lower() == ".json"):
        result = ew.read_comparison(study)
    else:
        folder = output or (None if study else "study-results")
        with resumable("Comparing") as progress:
            result = ew.compare(
                study or FOLDER / "study.toml", folder, workers=workers, ray=ray, seed=seed, progress=progress
            )
    show(result, as_json)
    if result.folder:
        ew.write_study(result, command=files.command)
    files.write(result)
    raise Exit(int(len(result.failures) == len(result.runs)))
