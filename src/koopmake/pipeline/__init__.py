"""What the workflow builds, from which settings and code. Nothing here imports JAX."""
