"""Seeded random inputs that use every feature of the models."""

import numpy as np

import edgewise as ew

HEURISTICS = ["proxy", "round-robin", "random", "greedy", "heft", "cpop", "peft", "min-min"]


def unit_servers(count, network, **keys):
    """Servers on which 1e9 cycles and 1 byte each take a second."""
    servers = [ew.Server(name=f"s{index}", compute="1 GHz", bandwidth="8 bit/s") for index in range(count)]
    return ew.Servers(servers, network=network, **keys)


def random_case(seed, network, tasks=12, servers=3, cores=3):
    random = np.random.default_rng(seed)
    names = [f"s{index}" for index in range(servers)]

    def amount(scale):
        return 0.0 if random.random() < 0.15 else scale * random.uniform(0.1, 1)

    def cycles():
        if random.random() < 0.8:
            return amount(4e9)
        return {str(name): amount(4e9) for name in random.choice(names, random.integers(1, servers + 1), replace=False)}

    size = 10 ** random.uniform(6, 7.5)
    rows = [ew.Task(f"t{task}", cycles(), *(amount(size) for _ in range(4))) for task in range(tasks)]
    rows[0] = rows[0]._replace(cycles=1e9)
    chance = random.uniform(0.5, 4) / tasks
    edges = [(f"t{a}", f"t{b}", amount(size)) for b in range(tasks) for a in range(b) if random.random() < chance]
    fleet = [
        ew.Server(
            name=name,
            compute=random.uniform(1e9, 3e9),
            bandwidth=random.uniform(2e7, 2e8),
            cores=int(random.integers(1, cores + 1)),
            cycle_factor=random.uniform(0.7, 1.3),
        )
        for name in names
    ]
    keys = {"proxy": str(random.choice(names))}
    if network == "mesh":
        keys["data"] = str(random.choice(["proxy", "everywhere"]))
        keys["links"] = [ew.Link(between=names[:2], bandwidth=3e8, latency=0.2)] * (random.random() < 0.5)
    return ew.Workflow([rows[index] for index in random.permutation(tasks)], edges), ew.Servers(
        fleet, network=network, **keys
    )


def random_market(seed):
    """Table 1's prices, with capacities and a budget that often bind."""
    random = np.random.default_rng(seed)

    def capacity(low, high):
        return "unlimited" if random.random() < 0.2 else 10 ** random.uniform(low, high)

    servers = [
        ew.Server(
            name=f"s{index}",
            compute=capacity(9, 12),
            bandwidth=capacity(6, 8.7),
            cores=int(random.integers(1, 4)),
            energy_price=10 ** random.uniform(-6, -5),
            bandwidth_price=10 ** random.uniform(-4, -2),
        )
        for index in range(random.integers(2, 9))
    ]
    budget = None if random.random() < 0.3 else 10 ** random.uniform(-2, 0.3)
    return ew.Servers(
        servers, user=ew.User(preference=random.uniform(0.1, 0.9), value=10 ** random.uniform(-0.5, 0.7), budget=budget)
    )
