"""The results of Zhang's slides on Lorenz-63."""
