"""The one way in and out for users' data, and the one way to score forecasts of it."""
