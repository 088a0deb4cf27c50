"""The payoffs of mixed tables, and their equilibria."""
