"""PX4 over MAVLink, and the arm's servos: the only code that knows NED and wire units."""
