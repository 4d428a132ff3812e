"""From a user's trajectories to a Koopman model, with no tuning."""
