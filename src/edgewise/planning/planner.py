"""`plan`: price the servers for a workflow, then schedule it on what was bought."""

import numpy as np

from edgewise.planning.plan import Plan
from edgewise.pricing.methods import price
from edgewise.progress import Progress, silent
from edgewise.scheduling.fleet import Fleet
from edgewise.scheduling.methods import Method
from edgewise.scheduling.problem import refuse_too_large
from edgewise.scheduling.timetable import Scheduler
from edgewise.servers import Servers
from edgewise.workflows.graph import Workflow


def plan(
    workflow: Workflow,
    servers: Servers,
    *,
    pricing: str = "exact",
    scheduler: str | Scheduler = "search",
    time_limit: float | str | None = None,
    sharing: str = "whole",
    seed: int = 0,
    progress: Progress = silent,
) -> Plan:
    """What to pay the servers, and the schedule on what that buys. The other options are those of `schedule`."""
    method = Method.of(scheduler, time_limit, sharing, seed, progress)
    servers.required_network()
    refuse_too_large(workflow, servers)
    market = price(servers, workflow, method=pricing, seed=seed)
    compute, bandwidth = np.array([(sale.compute, sale.bandwidth) for sale in market.servers]).T
    return Plan(**vars(method.run(workflow, Fleet.bought(servers, compute, bandwidth))), market=market)
