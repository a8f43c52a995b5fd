"""The simulator: a MuJoCo plant under a PX4-style autopilot, in wind."""

import gymnasium

gymnasium.register("aeroctl/Tracking-v0", "aeroctl.sim.environment:TrackingEnv")
gymnasium.register("aeroctl/Search-v0", "aeroctl.sim.search_environment:SearchEnv")
for _name in ("OneJoint", "PendulumTracking", "SimpleArm"):
    gymnasium.register(f"aeroctl/{_name}-v0", f"aeroctl.sim.sandboxes:{_name}Env")
