"""Freshness policies that are neural networks, and their training."""
