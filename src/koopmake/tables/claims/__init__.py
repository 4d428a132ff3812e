"""Every claim of the sources, with our figure and a verdict that follows from a stated rule."""
