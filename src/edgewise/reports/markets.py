"""The figures of markets."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from edgewise.pricing.market import Market, Step
from edgewise.pricing.terms import GHZ, MBIT
from edgewise.reports.style import COLOURS, GREY, colour, plain, plain_log_ticks, side_legend, tidy

_MOST_SERVERS = 16


class Series(NamedTuple):
    """Something to draw by round."""

    title: str
    unit: str
    read: Callable[[Step], Sequence[float | None]]
    labels: Sequence[str] = ()
    """Without them, there is a line for each server."""
    logarithmic: bool = True


HISTORIES = {
    "offers": Series("Offers", "money", lambda step: step.offer, ("for compute", "for bandwidth")),
    "compute": Series("Compute supplied", "GHz", lambda step: [each / GHZ for each in step.compute]),
    "bandwidth": Series(
        "Bandwidth supplied", "Mbit/s", lambda step: [each / MBIT for each in step.bandwidth], (), False
    ),
    "utility": Series("The user's utility", "utility", lambda step: [step.utility], ("the user",), False),
    "server-utilities": Series("The servers' utilities", "utility", lambda step: step.server_utilities, (), False),
}


def draw_payments(market: Market, ax: Axes) -> None:
    sales = sorted(market.servers, key=lambda sale: -sale.payment)[:_MOST_SERVERS]
    rows, compute = range(len(sales)), [sale.compute_payment for sale in sales]
    ax.barh(rows, compute, color=colour(0), label="for compute")
    ax.barh(rows, [sale.bandwidth_payment for sale in sales], left=compute, color=colour(2), label="for bandwidth")
    ax.set_yticks(rows, [plain(sale.name) for sale in sales])
    ax.invert_yaxis()
    side_legend(ax)
    cut = len(sales) < len(market.servers)
    tidy(ax, "payment" + f", of the {len(sales)} best paid among {len(market.servers):,}" * cut)


def draw_history(market: Market, series: Series, ax: Axes) -> None:
    values = np.array([series.read(step) for step in market.history], float)
    exact = np.array(series.read(market.exact or market.last), float)
    names = (series.labels or market.game.servers.names)[: len(COLOURS)]
    lines = {}
    for index, name in enumerate(names):
        (lines[plain(name)],) = ax.plot(
            np.arange(1, len(values) + 1), values[:, index], color=colour(index), linewidth=1.2
        )
        ax.axhline(exact[index], color=colour(index), linestyle="--", linewidth=0.9)
    side_legend(
        ax, lines | {"exact" if market.exact else "agreed": ax.plot([], color=GREY, linestyle="--", linewidth=0.9)[0]}
    )
    if series.logarithmic and min(exact) > 0 and values.max() > 0:
        ax.set_yscale("log", nonpositive="mask")
        plain_log_ticks(ax.yaxis)
    tidy(ax, "round", series.unit)
