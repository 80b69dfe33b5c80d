"""What the freshness paper says of its figures 6 to 11, as tests."""

from collections.abc import Iterator
from functools import partial

from edgewise.studies.comparison import Comparison
from edgewise.studies.papers.evidence import Claim, Reader, Sample, below, level, swing

_AGE, _SWING = "Mean age in slots", "The swing of the mean age, in percent"
_POOR = 1.25
"""An age this many times the urban one."""
_SETTLED = 5.0
"""A swing, in percent."""
_RIVALS = ("actor-critic", "maddpg", "attention")
_UNSTEADINESS = swing("mean_age")


def _at(study: Comparison, key: str, value: object, read: Reader | str = "mean_age", **others: object) -> Sample:
    return Sample.of(study, str(value), read, "fed-drl", **{key: value}, **others)


def figure_6(study: Comparison) -> Iterator[Claim]:
    rate = partial(_at, study, "learning_rate")
    yield Claim.judged(
        "Too high a rate oscillates", _SWING, below(rate(1e-3, _UNSTEADINESS), rate(1e-1, _UNSTEADINESS))
    )
    overall = level("mean_age")
    yield Claim.judged(
        "Too low a rate is slow", f"{_AGE}, over all of training", below(rate(1e-3, overall), rate(1e-4, overall))
    )


def figure_7(study: Comparison) -> Iterator[Claim]:
    low, usual, high = (_at(study, "arrival_probability", each) for each in (0.1, 0.3, 0.5))
    yield Claim.judged("An arrival probability of 0.3 is best", _AGE, below(usual, low), below(usual, high))
    yield Claim.judged("0.5 overloads, and so is staler than 0.3", _AGE, below(usual, high))


def figure_8(study: Comparison) -> Iterator[Claim]:
    for first_come in (True, False):
        pick = "first come" if first_come else "a free pick"
        for reward in ("shared", "own"):
            for claim, measure, read in (("best", _AGE, "mean_age"), ("steadiest", _SWING, _UNSTEADINESS)):
                ours, *rivals = (
                    Sample.of(study, name, read, name, reward=reward, first_come=first_come)
                    for name in ("fed-drl", *_RIVALS)
                )
                margins = (below(ours, rival) for rival in rivals)
                yield Claim.judged(f"fed-drl is {claim}, with {pick} and the {reward} reward", measure, *margins)
        central = Sample.of(study, _RIVALS[0], _UNSTEADINESS, _RIVALS[0], reward="shared", first_come=first_come)
        yield Claim.judged(f"actor-critic does not settle, with {pick}", _SWING, below(_SETTLED, central))


def figure_9(study: Comparison) -> Iterator[Claim]:
    usual, crowded, more, most = (
        Sample.of(study, f"{terminals} on {stations}", "mean_age", "fed-drl", stations=stations, terminals=terminals)
        for stations, terminals in ((4, 30), (4, 60), (8, 60), (12, 60))
    )
    yield Claim.judged("Too many terminals hurt", _AGE, below(usual, crowded))
    yield Claim.judged("More stations recover", _AGE, below(more, crowded), below(most, more))


def figure_10(study: Comparison) -> Iterator[Claim]:
    urban, dense, high = (_at(study, "terrain", each) for each in ("urban", "dense-urban", "high-rise"))
    yield Claim.judged("Only high-rise is poor", _AGE, below(dense, urban, _POOR), below(urban, high, 1 / _POOR))


def figure_11(study: Comparison) -> Iterator[Claim]:
    for reward in ("shared", "own"):
        omega = partial(_at, study, "omega", reward=reward)
        margins = (below(omega(each), omega(1)) for each in (0.01, 0.0333, 0.25, 0.5, 0.75))
        yield Claim.judged(f"No mixing (omega 1) is worst, with the {reward} reward", _AGE, *margins)
        margin = below(omega(0.5, _UNSTEADINESS), omega(0.01, _UNSTEADINESS))
        yield Claim.judged(f"A very small omega is unsteady, with the {reward} reward", _SWING, margin)
