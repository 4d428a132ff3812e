"""The partial and ordinary differential equations, their initial conditions and their solvers."""
