"""Motion capture and the IMU, on their way to the tracker and to PX4."""
