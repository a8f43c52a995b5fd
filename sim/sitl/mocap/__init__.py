"""The simulated motion capture system, which streams to the companion computer."""
