# Tiny and quick, for tests. Its results mean nothing.
sweep_ranks: [21, 128]
identity: {trials: 6, steps: 20}
heat: &tiny
  data: {train: 24, validation: 6, development: 5, test: 5}
  network: {width: 8, hidden_layers: 1}
  training: {steps: 4, batch_size: 4, validate_every: 2}
burgers: *tiny
ks: *tiny
