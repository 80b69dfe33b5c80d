"""The parties of the pricing game as learners."""
