# The default preset. `--config preset=NAME` lays config/NAME.yaml over it.
# docs/configuration.md explains every key, those left at their defaults too.
preset: default

seeds:
  data: 0
  training: 0

# Fig 14. Any list of ranks from 1 to 128, or `all`.
sweep_ranks: [1, 2, 4, 8, 11, 16, 21, 32, 64, 128]

# Figs 2 and 3.
identity: {trials: 100, steps: 3000, learning_rate: 0.01}

heat:
  data: {train: 8000, validation: 2000, development: 2500, test: 5000, solver_step: 0.0025}
  # heat-linear leaves out the outer networks.
  network: {architecture: dense, hidden_layers: 1, dynamics: diagonal}
  training:
    # No linear start and no symmetry: either would hand the network the Fourier modes.
    starts: [identity]
    steps: 4000
    batch_size: 64
    gradient_clip: 1
    validate_every: 1000
    validation_trajectories: 200

burgers:
  data: {train: 12000, validation: 3000, development: 2500, test: 5000, solver_step: 0.001}
  network: {architecture: dense, hidden_layers: 4, dynamics: diagonal}
  training:
    steps: 6000
    batch_size: 64
    gradient_clip: 1
    symmetries: [shift, reflect]
    validate_every: 2000
    validation_trajectories: 300

ks:
  data: {train: 12000, validation: 1500, development: 2500, test: 5000, solver_step: 0.0625}
  network: {architecture: convolutional, dynamics: dense}
  training:
    steps: 4000
    batch_size: 32
    learning_rate: 2.0e-3
    # Far above the paper's 1e-8: it is what carries the fit over to the two unseen families.
    regularisation: 3.0e-5
    symmetries: [shift, reflect]
    validate_every: 1000
    validation_trajectories: 48
  overrides:
    ks-dt1-*: {training: {steps: 6000}}
