"""Fits a robot's friction, payload and delays to the log of a flight or a bench run."""
