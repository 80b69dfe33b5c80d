"""Verifying a plan from the constraints alone. It shares no code with the schedulers, so it is a test of them."""
