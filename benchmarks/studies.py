"""What a second core gains a study, and what bookkeeping costs one of 10,000 tiny runs.

python benchmarks/studies.py
"""

import tempfile
import time

import edgewise as ew


def timed(study, workers, folder=None):
    with tempfile.TemporaryDirectory() as new:
        started = time.perf_counter()
        result = ew.compare(study, folder or new, workers=workers)
        return time.perf_counter() - started, result


def scheduling(methods, inputs, tasks, seeds):
    return ew.Study(kind="scheduling", methods=methods, inputs=[{"generate": inputs, "tasks": tasks}], seeds=seeds)


timed(scheduling(["search"], 1, 20, 1), 1)  # Compiles.
long = scheduling(["heft", "search"], 80, 60, 3)
(one, alone), (two, together) = timed(long, 1), timed(long, 2)
same = [run.metrics for run in alone.runs] == [run.metrics for run in together.runs]
print(f"One core {one:.1f} s, two {two:.1f} s: {one / two:.2f} times. The same metrics: {same}.")

tiny = scheduling(["heft", "random"], 100, 10, 50)
with tempfile.TemporaryDirectory() as folder:
    seconds, result = timed(tiny, 1, folder)
    inside = sum(run.seconds for run in result.runs)
    print(
        f"{len(result.runs):,} runs on one core: {seconds:.1f} s, of which {inside / seconds:.0%} is inside the runs."
    )
    print(f"On two: {timed(tiny, 2)[0]:.1f} s. With all of them stored: {timed(tiny, 2, folder)[0]:.1f} s.")
