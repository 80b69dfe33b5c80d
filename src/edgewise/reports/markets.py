"""The figures of markets."""

from matplotlib.axes import Axes

from edgewise.pricing.market import Market
from edgewise.reports.style import colour, plain, tidy

_MOST_SERVERS = 16


def draw_payments(market: Market, ax: Axes) -> None:
    sales = sorted(market.servers, key=lambda sale: -sale.payment)[:_MOST_SERVERS]
    rows, compute = range(len(sales)), [sale.compute_payment for sale in sales]
    ax.barh(rows, compute, color=colour(0), label="for compute")
    ax.barh(rows, [sale.bandwidth_payment for sale in sales], left=compute, color=colour(2), label="for bandwidth")
    ax.set_yticks(rows, [plain(sale.name) for sale in sales])
    ax.invert_yaxis()
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    cut = len(sales) < len(market.servers)
    tidy(ax, "payment" + f", of the {len(sales)} best paid among {len(market.servers):,}" * cut)
