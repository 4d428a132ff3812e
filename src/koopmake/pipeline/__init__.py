"""How jobs are described, run and stored. What they are is in `studies`."""
