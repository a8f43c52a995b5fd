"""The simulator: a MuJoCo plant under a PX4-style autopilot, in wind."""
