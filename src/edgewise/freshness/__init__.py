"""How fresh sensor data stays: the Age of Information."""
