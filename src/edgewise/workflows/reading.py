"""Reading a workflow file of any format."""

from pathlib import Path

from edgewise.errors import InputError, located
from edgewise.files import AnyPath, read_json
from edgewise.units import SPEED
from edgewise.workflows.dax import read_dax
from edgewise.workflows.graph import Workflow, checked_amount
from edgewise.workflows.native import from_native
from edgewise.workflows.wfformat import from_wfformat


def read_workflow(
    path: AnyPath, *, reference_speed: float | str | None = None, cycles_per_bit: float = 1000.0
) -> Workflow:
    """Read native JSON or WfFormat (`.json`), Pegasus DAX (`.xml`, `.dax`) or DOT (`.dot`, `.gv`).

    Runtimes become cycles at `reference_speed`, else at the speed that the file records, else at 1 GHz.
    `cycles_per_bit` gives the cycles of a DOT task that has only its input and output sizes.
    """
    with located("reference speed"):
        speed = None if reference_speed is None else SPEED.parse(reference_speed)
    cycles_per_bit = checked_amount(cycles_per_bit, "cycles per bit")
    with located(path):
        match Path(path).suffix.lower():
            case ".json" | "":
                document = read_json(path)
                recorded = isinstance(document, dict) and "workflow" in document
                workflow = from_wfformat(document, speed) if recorded else from_native(document)
            case ".xml" | ".dax":
                workflow = read_dax(path, speed)
            case ".dot" | ".gv":
                from edgewise.workflows.dot import read_dot  # Graphviz loads only when it is needed.

                workflow = read_dot(path, speed, cycles_per_bit)
            case suffix:
                raise InputError(
                    f'"{suffix}" is not a workflow format that Edgewise reads. '
                    "Use .json (native or WfFormat), .xml or .dax (Pegasus), or .dot or .gv (Graphviz)."
                )
    workflow.path = str(path)
    if workflow.name == "workflow":
        workflow.name = Path(path).stem
    return workflow
