"""The kinds of coordinates. Each is a subclass of `Coordinates`, and an entry of `COORDINATES` in the settings."""
