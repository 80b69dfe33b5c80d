"""The compiled core: timing, and the loops that call it."""
