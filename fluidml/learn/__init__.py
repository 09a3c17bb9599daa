"""Learning that is not a network, as plain functions and immutable values."""
