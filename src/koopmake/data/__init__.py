"""Users' files and arrays, turned into checked trajectories."""
