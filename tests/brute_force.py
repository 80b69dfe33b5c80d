"""The optimum of a tiny problem, by trying every placement and every order of uploads, runs and downloads."""

import itertools
import math


def optimum(workflow, servers, quota=None):
    by_name = {server.name: server for server in servers.servers}
    proxy, relay, scale = servers.proxy or servers.names[0], servers.network == "relay", quota or 1
    tasks = {task.id: task for task in workflow.tasks}
    parents = {name: [(source, size) for source, target, size in workflow.edges if target == name] for name in tasks}
    best = math.inf

    def travel(size, a, b):
        link = next((link for link in servers.links if set(link.between) == {a, b}), None)
        rate = link.bandwidth if link else min(by_name[a].bandwidth, by_name[b].bandwidth)
        return 0 if a == b else (link.latency if link else 0) + scale * 8 * size / rate

    def steps_on(place):
        """For each step: its lanes, its duration, and the steps that it waits for, each with a delay."""
        steps = {}
        for name, task in tasks.items():
            here = place[name]
            cycles = task.cycles[here] if isinstance(task.cycles, dict) else task.cycles
            cores = [(here, core) for core in range(by_name[here].cores)]
            run = scale * cycles * by_name[here].cycle_factor / by_name[here].compute
            if relay:
                up, down = travel(task.input_bytes, proxy, here), travel(task.output_bytes, proxy, here)
                away = [((other, "down"), 0) for other, _ in parents[name] if place[other] != here]
                waits = [((other, "run"), 0) for other, _ in parents[name] if place[other] == here]
            else:
                sizes = (task.external_input_bytes, task.final_output_bytes)
                up, down = (travel(size, proxy, here) if size and servers.data == "proxy" else 0 for size in sizes)
                away, waits = [], [((other, "run"), travel(size, place[other], here)) for other, size in parents[name]]
            steps[name, "up"] = ["up"] * relay, up, away
            steps[name, "run"] = cores, run, [*waits, ((name, "up"), 0)]
            steps[name, "down"] = ["down"] * relay, down, [((name, "run"), 0)]
        return steps

    def extend(steps, ends, free, latest):
        nonlocal best
        if max(ends.values(), default=0) >= best:
            return
        if len(ends) == len(steps):
            best = max(ends.values())
        ready = {
            step: max((ends[other] + delay for other, delay in waits), default=0)
            for step, (_, _, waits) in steps.items()
            if step not in ends and all(other in ends for other, _ in waits)
        }
        for step, time in ready.items():
            if not (steps[step][0] and steps[step][1]):  # It does not queue, so there is nothing to choose.
                return extend(steps, ends | {step: time + steps[step][1]}, free, latest)
        for step, time in ready.items():
            for lane in steps[step][0]:
                if (start := max(time, free.get(lane, 0))) >= latest:  # Each schedule once, in order of starts.
                    extend(steps, ends | {step: start + steps[step][1]}, free | {lane: start + steps[step][1]}, start)

    for choice in itertools.product(
        *(task.cycles if isinstance(task.cycles, dict) else by_name for task in tasks.values())
    ):
        if not quota or max(map(choice.count, choice)) <= quota:
            extend(steps_on(dict(zip(tasks, choice, strict=True))), {}, {}, 0)
    return best
