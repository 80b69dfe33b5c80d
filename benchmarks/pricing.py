"""How near each pricing method comes to the exact equilibrium, and how fast.

    python benchmarks/pricing.py [--only exact negotiate paper learners] [--first-seed N]

Run it on an idle machine.
"""

import argparse
import time

import numpy as np

import edgewise as ew


def market(seed, count=None, limited=False):
    """Prices from the paper's Table 1. If `limited`, capacities and a budget that often bind."""
    random = np.random.default_rng(seed)
    servers = [
        ew.Server(
            name=f"s{index}",
            compute=10 ** random.uniform(9, 11) if limited else "unlimited",
            bandwidth=10 ** random.uniform(7, 9) / max((count or 0) / 10, 1) if limited else "unlimited",
            cycle_factor=random.uniform(0.5, 1.5),
            energy_price=random.uniform(1e-6, 1e-5),
            bandwidth_price=random.uniform(1e-4, 1e-3),
        )
        for index in range(count or random.integers(2, 9))
    ]
    return ew.Servers(servers, user=ew.User(budget=10 ** random.uniform(-1.3, 0.3) if limited else None))


def report(label, markets, seconds):
    shortfalls = [abs(each.utility / each.exact.utility - 1) for each in markets]
    distances, rounds = [each.distance for each in markets], [each.rounds for each in markets]
    print(
        f"{label:28} utility off by {np.median(shortfalls):.1e} / {max(shortfalls):.1e}, "
        f"offers by {np.median(distances):.1e} / "
        f"{max(distances):.1e}, rounds {np.median(rounds):.0f} / {max(rounds)}, "
        f"{sum(each.converged for each in markets)} of {len(markets)} converged, {seconds / len(markets):.3f} s each",
        flush=True,
    )


def measure(label, markets, **options):
    started = time.perf_counter()
    report(
        label, [ew.price(each, seed=seed, **options) for seed, each in markets.items()], time.perf_counter() - started
    )


def exact(first):
    measure("exact, 10,000 servers", {seed: market(seed, 10_000, limited=True) for seed in range(first, first + 5)})


def negotiate(first):
    measure(
        "negotiate, limited",
        {seed: market(seed, limited=True) for seed in range(first, first + 200)},
        method="negotiate",
    )


def paper(first):
    measure("closed-form", {seed: market(seed) for seed in range(first, first + 200)}, method="closed-form")
    measure(
        "alternate, limited",
        {seed: market(seed, limited=True) for seed in range(first, first + 200)},
        method="alternate",
    )


def learners(first):
    plain, limited = (
        {seed: market(seed, 2 + seed % 3, limits) for seed in range(first, first + 30)} for limits in (False, True)
    )
    for method in ("ppo", "a2c", "greedy", "random"):
        measure(method, plain, method=method)
    measure("ppo, history only", plain, method="ppo", history_only=True)
    measure("ppo, limited", limited, method="ppo")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (exact, negotiate, paper, learners)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--first-seed", type=int, default=1000, help="The learners were tuned on seeds under 100.")
    arguments = parser.parse_args()
    print("Each pair is the median and the worst.")
    for name in arguments.only:
        parts[name](arguments.first_seed)
