"""Koopman models: coordinates in which the dynamics are linear, how they are trained, and how they are used."""
