# Tiny and quick, for tests. Its results mean nothing.
ks:
  data: {train: 24, validation: 6, development: 5, test: 5}
  network: {width: 8}
  training: {steps: 4, batch_size: 4, validate_every: 2}
