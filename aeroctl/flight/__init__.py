"""A real flight: the real-time loop, the mission that it runs, and the log that it leaves."""
