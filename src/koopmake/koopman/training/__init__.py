"""The one trainer of Koopman models."""
