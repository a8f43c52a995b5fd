"""Drivers for the arm's servos, and the serial bus that they share."""
