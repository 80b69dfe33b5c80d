"""Where and when each task runs."""
