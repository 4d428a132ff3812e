"""Koopman autoencoders: networks, losses, training and model files."""
