"""The search paper: PPO on its grid world, tuning, and the study of both."""
