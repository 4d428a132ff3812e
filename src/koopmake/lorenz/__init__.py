"""Lorenz-63: the system, valid prediction time, the PINNs, and the experiments on them."""
