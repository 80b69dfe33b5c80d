"""The games as environments for other people's learners. They need the `envs` extra."""
