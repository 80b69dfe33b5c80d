"""Pricing joined to scheduling."""
