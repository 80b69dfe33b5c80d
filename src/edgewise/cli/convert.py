from edgewise.cli import options
from edgewise.cli.output import complain, emit
from edgewise.cli.saving import refuse_overwriting


def convert(
    workflow: options.OptionalWorkflowFile = None,
    output: options.Output = None,
    reference_speed: options.ReferenceSpeed = None,
    cycles_per_bit: options.CyclesPerBit = 1000,
) -> None:
    """Write a workflow of any format as native JSON."""
    from edgewise.workflows.native import to_native

    refuse_overwriting(output, [workflow])
    loaded = options.load_workflow(workflow, reference_speed, cycles_per_bit)
    if loaded.reference_speed:
        complain(f"Runtimes became cycles at {loaded.reference_speed}.")
    emit(to_native(loaded), output)
