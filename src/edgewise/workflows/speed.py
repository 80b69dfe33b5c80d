"""The speed at which a recorded runtime becomes cycles."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from edgewise.units import show_quantity

DEFAULT_SPEED = 1e9


class ReferenceSpeed(NamedTuple):
    """The speeds that were used, in Hz, and where they came from."""

    source: Literal["option", "file", "default"]
    lowest: float
    highest: float

    @property
    def hertz(self) -> float | None:
        """The speed, if all tasks share one."""
        return self.lowest if self.lowest == self.highest else None

    def __str__(self) -> str:
        speeds = " to ".join(dict.fromkeys(show_quantity(speed, "Hz") for speed in (self.lowest, self.highest)))
        source = {"option": "as asked", "file": "as the file records", "default": "the default"}[self.source]
        return f"{speeds}, {source}"


def to_cycles(
    runtimes: Sequence[float], asked: float | None, recorded: Sequence[float | None] = ()
) -> tuple[list[float], ReferenceSpeed]:
    """Each runtime's cycles: at the speed `asked` for, else the one `recorded` for its machine, else 1 GHz."""
    if asked is None and any(recorded):
        speeds = [speed or DEFAULT_SPEED for speed in recorded]
        cycles = [runtime * speed for runtime, speed in zip(runtimes, speeds, strict=True)]
        return cycles, ReferenceSpeed("file", min(speeds), max(speeds))
    speed = asked or DEFAULT_SPEED
    return [runtime * speed for runtime in runtimes], ReferenceSpeed("option" if asked else "default", speed, speed)
