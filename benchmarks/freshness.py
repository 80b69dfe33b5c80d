"""The freshness simulator's speed, and how it grows with the terminals.

    python benchmarks/freshness.py

Run it on an idle machine.
"""

import timeit

import jax

import edgewise as ew


def seconds(policy, seeds, **keys):
    scenario = ew.Scenario(**keys)
    return min(timeit.repeat(lambda: ew.fresh(scenario, policy, seeds=seeds), number=1, repeat=3))


print(f"On {jax.default_backend()}, slots a second in the default scenario, over 256 seeds, and the mean age")
for policy in ("max-weight", "matching", "newest", "fcfs", "random"):
    (score,) = ew.fresh(policies=policy, seeds=256).policies
    age = f"{score.mean_age:.2f} +- {score.mean_age_ci[1] - score.mean_age:.2f}"
    print(f"{policy:10} {256_000 / seconds(policy, 256):9,.0f}  {age}")
few, many = (seconds("max-weight", 8, terminals=terminals) for terminals in (300, 3000))
print(f"8 runs of max-weight: {few:.2f} s with 300 terminals, {many:.2f} s with 3,000: {many / few:.1f} times as long")
