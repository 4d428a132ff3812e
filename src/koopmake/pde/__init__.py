"""Equations and initial conditions, turned into trajectories."""
