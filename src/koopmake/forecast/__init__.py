"""Forecasters for a time series of any dimension, in float64. They know nothing of Lorenz."""
