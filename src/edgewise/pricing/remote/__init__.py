"""A seller as a service, and the buyer's side of talking to one."""
