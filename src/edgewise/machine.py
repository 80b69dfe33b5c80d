"""What this computer offers."""

import os

import platformdirs

CACHE = platformdirs.user_cache_path("edgewise")
"""Where compiled code is kept."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
