"""Whether regenerated figures and tables still say the same thing."""
