"""The Stackelberg game between the user and the servers, and the ways to solve it."""
