from enum import StrEnum
from typing import Annotated

from typer import Argument

from edgewise.cli import options
from edgewise.cli.output import emit
from edgewise.errors import InputError


class Kind(StrEnum):
    SERVERS = "servers"
    WORKFLOW = "workflow"
    SCENARIO = "scenario"
    STUDY = "study"


def init(kind: Annotated[Kind, Argument(help="Which file.")], output: options.Output = None) -> None:
    """Print a commented file to edit."""
    from edgewise.examples import FOLDER

    if output and output.is_file():
        raise InputError(
            f"{output}: it already exists, and your edits would be lost. Remove it, or choose another name."
        )
    emit(next(FOLDER.glob(f"{kind}.*")).read_text(encoding="utf-8"), output)
