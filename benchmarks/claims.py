"""Prints the table of docs/reproduction.md and draws its figure, from a full run. Stored runs are not done again.

python benchmarks/claims.py
"""

from pathlib import Path

from matplotlib.figure import Figure

import edgewise as ew

PANELS = {
    "pricing-5": "utility-curves",
    "pricing-6": "compute_offer-curves",
    "offloading-7": "compute_bought",
    "offloading-8": "speedup",
    "freshness-6": "mean_age-curves",
    "freshness-7": "mean_age-curves",
    "freshness-8": "mean_age",
    "freshness-9": "mean_age",
    "freshness-10": "mean_age",
    "freshness-11": "mean_age",
}


def publish(result):
    figure = Figure((16, 17), layout="constrained")
    print("| Figure | Claim | Verdict | Measured |\n| --- | --- | --- | --- |")
    for ax, (name, kind) in zip(figure.subplots(5, 2).flat, PANELS.items(), strict=True):
        ew.plot(result.figures[name], kind, ax=ax).set_title(name, loc="left", fontweight="bold")
        for claim in result.claims[name]:
            print(f"| {name} | {claim.claim} | {claim.verdict} | {claim.numbers} |")
    figure.savefig(Path(__file__).parents[1] / "docs" / "reproduction.png", dpi=85)


if __name__ == "__main__":
    publish(ew.reproduce())
