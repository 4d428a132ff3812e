# The default preset. config/NAME.yaml is laid over it by `--config preset=NAME`.
# docs/configuration.md lists every key, with those left here at their defaults.
preset: default

seeds:
  data: 0
  training: 0

ks:
  data: {train: 12000, validation: 1500, development: 2500, test: 5000, solver_step: 0.0625}
  network: {architecture: convolutional, dynamics: dense}
  training:
    steps: 5000
    batch_size: 32
    learning_rate: 1.5e-3
    symmetries: [shift, reflect]
    validate_every: 1000
    validation_trajectories: 96
