"""`fed-drl` on Flower. Importing this turns Flower's telemetry off."""

import logging
import os

from edgewise.errors import needs_extra

os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["no_grpc_proxy"] = LOOPBACK = "127.0.0.1"  # noqa: SIM112
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

with needs_extra("flower"):
    from flwr.supercore import telemetry

telemetry.FLWR_TELEMETRY_ENABLED = "0"  # It was read already, if the caller imported Flower first.
logging.getLogger("flwr").setLevel(logging.CRITICAL)
