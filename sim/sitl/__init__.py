"""The simulator as a server: it answers as PX4 does, or is the physics of a real PX4 SITL."""
