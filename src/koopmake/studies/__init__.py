"""What the workflow builds, by topic. The Snakefile imports all of it, so JAX is imported only inside functions."""
