"""Gaps to published optima and best-known makespans, and timings beside SAGA and at scale.

    python benchmarks/scheduling.py DATA [--only optimal real saga scale] [--seeds N] [--saga-python PYTHON]

DATA is the folder of public data that docs/data.md describes. PYTHON has `anrg-saga` installed, in an environment of
its own. Run it on an idle machine.
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
import time
import timeit
import warnings
from pathlib import Path
from statistics import fmean, geometric_mean

import edgewise as ew


def checked_makespan(workflow, servers, **options):
    result = ew.schedule(workflow, servers, **options)
    verdict = ew.check(workflow, result, servers)
    assert verdict, verdict
    return result.makespan


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def optimal(arguments):
    cases = []
    for row in rows(arguments.data / "optimal" / "optima.csv"):
        alike = [
            ew.Server(name=f"p{index}", compute="1 GHz", bandwidth="8 bit/s") for index in range(int(row["processors"]))
        ]
        cases.append(
            (
                ew.read_workflow(arguments.data / "optimal" / row["file"]),
                ew.Servers(alike, network="mesh"),
                float(row["optimal"]),
            )
        )
    print(f"\n{len(cases)} published optima: share reached, mean and worst makespan over the optimum")
    runs = [(name, 0) for name in ("heft", "cpop", "peft", "min-min")] + [
        ("search", seed) for seed in range(arguments.seeds)
    ]
    for scheduler, seed in runs:
        ratios = [
            checked_makespan(workflow, servers, scheduler=scheduler, time_limit=0.2, seed=seed) / best
            for workflow, servers, best in cases
        ]
        reached = fmean(ratio < 1 + 1e-9 for ratio in ratios)
        print(f"{scheduler:8} seed {seed}  {reached:6.1%}  {fmean(ratios):.5f}  {max(ratios):.3f}")


def real(arguments):
    print("\nReal workflows, search at 1 s: makespan over SAGA's best (mesh), and over the best known (mesh, relay)")
    mesh, relay = (ew.read_servers(arguments.data / f"four-{network}.toml") for network in ("mesh", "relay"))
    table = []
    for row in (row for row in rows(arguments.data / "best-known.csv") if row["mesh_saga"]):
        workflow = ew.read_workflow(arguments.data / row["file"], reference_speed="1 GHz")
        for seed in range(arguments.seeds):
            on_mesh, on_relay = (
                checked_makespan(workflow, servers, time_limit=1, seed=seed) for servers in (mesh, relay)
            )
            table.append(
                (
                    on_mesh / float(row["mesh_saga"]),
                    on_mesh / float(row["mesh_best_known"]),
                    on_relay / float(row["relay_best_known"]),
                )
            )
        print(
            f"{workflow.name:46}",
            *(f"{geometric_mean(column):.4f}" for column in zip(*table[-arguments.seeds :], strict=True)),
        )
    for label, combine in (("geometric mean", geometric_mean), ("worst", max)):
        print(f"{label:46}", *(f"{combine(column):.4f}" for column in zip(*table, strict=True)))


def sixteen_servers(network):
    servers = [
        ew.Server(name=f"s{index}", compute=(1 + index / 5) * 1e9, bandwidth=(1 + index % 4) * 1e8)
        for index in range(16)
    ]
    return ew.Servers(servers, network=network, **{"data": "everywhere"} if network == "mesh" else {})


def fastest(function, repeats):
    return min(timeit.repeat(function, number=1, repeat=repeats))


def saga(arguments):
    if not arguments.saga_python:
        print("\nSAGA is left out: name its interpreter with --saga-python.")
        return
    workflow, servers = ew.generate(1000, ccr=1, seed=7), sixteen_servers("mesh")
    problem = workflow.to_dict() | {
        "servers": [[server.name, server.compute, server.bandwidth] for server in servers.servers]
    }
    peer = [arguments.saga_python, Path(__file__).with_name("saga_peer.py")]
    theirs = json.loads(
        subprocess.run(peer, input=json.dumps(problem), text=True, stdout=subprocess.PIPE, check=True).stdout
    )
    print(f"\n1,000 tasks and {len(workflow.edges):,} edges on 16 servers: time and makespan, ours then SAGA's")
    for name, (seconds, makespan) in theirs.items():
        ours = fastest(lambda name=name: ew.schedule(workflow, servers, scheduler=name).makespan, 30)
        print(
            f"{name:5} {ours * 1e3:6.2f} ms {checked_makespan(workflow, servers, scheduler=name):.4f} s"
            f"  {seconds * 1e3:6.0f} ms {makespan:.4f} s  {seconds / ours:.0f} times as fast"
        )


def scale(arguments):
    print("\nGenerated graphs on 16 servers: heft; search by default, and its gain on heft; search with a limit of 2 s")
    for tasks in (10_000, 100_000):
        workflow = ew.generate(tasks, ccr=0.2, seed=7)
        for network in ("mesh", "relay"):

            def timed(workflow=workflow, network=network, **options):
                started = time.perf_counter()
                return ew.schedule(
                    workflow, sixteen_servers(network), **options
                ).makespan, time.perf_counter() - started

            (plain, quick) = min(timed(scheduler="heft") for _ in range(3))
            (best, default) = timed()
            (_, limited) = timed(time_limit=2)
            print(f"{tasks:7,} {network:5}  {quick:.3f} s  {default:.2f} s {1 - best / plain:5.1%}  {limited:.2f} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"Peak memory: {peak:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (optimal, real, saga, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--saga-python")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ew.InputWarning)
    ew.schedule(ew.example_workflow(), ew.example_servers())  # Compile before anything is timed.
    for name in arguments.only:
        parts[name](arguments)
