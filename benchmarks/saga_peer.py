"""Times SAGA on the problem that arrives on standard input. Run by scheduling.py, in SAGA's own environment."""

import itertools
import json
import sys
import time

from saga import Network, TaskGraph
from saga.schedulers.cpop import CpopScheduler
from saga.schedulers.heft import HeftScheduler

problem = json.load(sys.stdin)
network = Network.create(
    nodes=[(name, compute) for name, compute, _ in problem["servers"]],
    edges=[(a[0], b[0], min(a[2], b[2]) / 8) for a, b in itertools.combinations(problem["servers"], 2)],
)
graph = TaskGraph.create(
    tasks=[(task["id"], task["cycles"]) for task in problem["tasks"]],
    dependencies=[(edge["source"], edge["target"], edge["bytes"]) for edge in problem["edges"]],
)


def timed(scheduler):
    started = time.perf_counter()
    makespan = scheduler.schedule(network, graph).makespan
    return time.perf_counter() - started, makespan


schedulers = {"heft": HeftScheduler(), "cpop": CpopScheduler()}
print(json.dumps({name: min(timed(scheduler) for _ in range(3)) for name, scheduler in schedulers.items()}))
