"""How long the command takes to refuse a file that is just past a limit, and with how much memory.

python benchmarks/limits.py
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from breadth import MEASURED, python

MANY = 1_000_001
TASK = '{"id": "t", "cycles": 2e8, "input_bytes": 4e5, "output_bytes": 1e5, "external_input_bytes": 0},\n'
EDGE = '{"source": "t1", "target": "t2", "bytes": 1e5},\n'
FILES = {
    "tasks.json": ("schedule", [('{"tasks": [', 1), (TASK, MANY), ('], "edges": [', 1), (EDGE, 6 * MANY)]),
    "edges.json": ("schedule", [('{"edges": [', 1), (EDGE, 7 * MANY)]),
    "large.json": ("schedule", [(" " * 401, MANY)]),
    "deep.json": ("schedule", [("[", MANY)]),
    "tasks.dax": ("schedule", [("<adag>", 1), ('<job id="t" runtime="1"/>\n', MANY)]),
    "deep.dax": ("schedule", [("<a>", MANY)]),
    "tasks.dot": ("schedule", [("digraph {\n", 1), ("t [size=1]\nt -> u\n", MANY)]),
    "tasks.csv": ("schedule", [("id,cycles,predecessors\n", 1), ("t,1,u v\n", MANY)]),
    "servers.toml": ("price --servers", [('[[servers]]\nname = "s"\n', 100_001)]),
    "terminals.toml": ("fresh", [("terminals = 100001", 1)]),
    "runs.toml": (
        "compare",
        [('kind = "scheduling"\nmethods = ["heft"]\nseeds = 1001\ninputs = [{generate = 1000}]', 1)],
    ),
}

with tempfile.TemporaryDirectory() as folder, chdir(folder):
    for name, (command, parts) in FILES.items():
        Path(name).write_text("".join(part * count for part, count in parts))
        refusal = MEASURED.replace("status > 0", "os.waitstatus_to_exitcode(status) != 2")
        seconds, peak = python(refusal, sys.executable, "-m", "edgewise", *command.split(), name)
        print(f"{name}: {seconds:.2f} s, {peak:.0f} MB")
        Path(name).unlink()
