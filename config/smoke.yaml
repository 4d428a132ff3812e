# Tiny and quick, for tests. Its results mean nothing.
sweep_ranks: [21, 128]
identity: {trials: 6, steps: 20}
heat: &tiny
  data: {train: 24, validation: 6, development: 5, test: 5}
  network: &narrow {width: 8, hidden_layers: 1}
  # With all but the first three alike for every model, more of them share their compiled code.
  training: &brief
    steps: 4
    batch_size: 4
    validate_every: 2
    regularisation: 1.0e-5
    held_share: 0
    encoded_share: 0.5
    reconstructed_share: 0.5
    outer_share: 0.5
    latest_start: 5
    term_weights: {prediction: 1, linearity: 1}
equivariant: *tiny
# Adam compiles sooner, and the models above run SOAP.
burgers: &plain
  <<: *tiny
  training: &adam {<<: *brief, optimiser: adam}
ks: *plain
best:
  network: {<<: *narrow, filters: 1, extra_channels: 1, extra_blocks: 0}
  training: *adam
fields:
  allen_cahn:
    simulate: {points: 8, snapshots: 4, trajectories: 7, wavenumbers: 2}
    architecture: lifted
    steps: 2
    network: {<<: *narrow, filters: 1, extra_channels: 1, extra_blocks: 0}
    training: {optimiser: adam}
  burgers: &linear {simulate: {points: 8, snapshots: 4, trajectories: 7, wavenumbers: 2}, architecture: dmd}
  gray_scott: *linear
lorenz:
  protocol: {train_until: 5, starts: [5, 6], window: 1}
  seeds: 1
  sweep_seeds: 1
  noises: [0.01]
  rhos: [28]
  lyapunov_time: 5
  options:
    slides:
      reservoir: &reservoir {size: 12}
      hybrid: *reservoir
      multistep: &network {width: 8, steps: 3}
      multistep-resnet: *network
    tuned:
      reservoir: *reservoir
      hybrid: *reservoir
      multistep: *network
      multistep-resnet: *network
      polynomial: {degree: 2}
  forward_pinn: {horizon: 0.2, frozen_horizon: 0.2, iterations: 2, adam_horizons: [0.2], adam_steps: 3}
  inverse: {horizon: 1, points: 6, adam_steps: 3, soap_steps: 3, shooting_starts: 1}
