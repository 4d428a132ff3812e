"""The results that an entry of the config's `own` section gives."""
