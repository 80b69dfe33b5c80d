"""Many methods on many inputs over many seeds, and what that shows."""
