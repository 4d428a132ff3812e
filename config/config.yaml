# The default preset. `--config preset=NAME` lays config/NAME.yaml over it.
# docs/configuration.md explains every key, those left at their defaults too.
preset: default

seeds:
  data: 1
  training: 0
  # Train every model this many times, with the seeds that follow. Results then give the median and the range.
  repeats: 1

# Time limits of SLURM jobs. A training job that runs out continues from its checkpoint.
cluster: {training_minutes: 30, other_minutes: 30}

# Fig 14. Any list of ranks from 1 to 128, or `all`.
sweep_ranks: [1, 2, 4, 8, 11, 16, 21, 32, 64, 128]

# Figs 2 and 3.
identity: {trials: 100, steps: 3000, learning_rate: 0.01}

heat:
  data: {train: 8000, validation: 2000, development: 2500, test: 5000, solver_step: 0.0025}
  # heat-linear leaves out the outer networks.
  network: {architecture: dense, hidden_layers: 1, dynamics: diagonal}
  training:
    # No symmetries: shifted copies would hand the network the Fourier modes that it is meant to find.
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
    held_share: 0.3
    dynamics_scale: 0.1
    gradient_clip: 1
    regularisation: 3.0e-6
    reconstructed_share: 1
    outer_share: 0.25
    symmetries: [shift, reflect]
    validate_every: 2000
    validation_trajectories: 300

ks:
  data: {train: 12000, validation: 1500, development: 2500, test: 5000, solver_step: 0.0625}
  network: {architecture: convolutional, dynamics: dense}
  training:
    steps: 4200
    batch_size: 32
    learning_rate: 1.7e-3
    gradient_clip: 1
    held_share: 0.3
    # Later states are nearer to the unseen families than the training families' first ones are.
    latest_start: 5
    encoded_share: 0.5
    reconstructed_share: 0.25
    outer_share: 0.5
    # Far above the paper's 1e-8: it is what carries the fit over to the two unseen families.
    regularisation: 1.0e-4
    symmetries: [shift, reflect]
    validate_every: 1500
    validation_trajectories: 48

# burgers-equivariant, and the same model on two other equations, whose data this sizes.
# `network` and `training` start from the recipe that `koopmake fit --architecture equivariant` uses.
equivariant:
  data: {train: 3000, validation: 300, development: 500, test: 1000, solver_step: 0.002}

# ks-dt*-best: one homotopy chain of lifted models, with 8 channels at each of the 128 points.
# `network` and `training` start from the recipe that `koopmake fit --architecture lifted` uses.
best:
  network: {extra_blocks: 6}
  training:
    steps: 11000
    term_weights: {autoencoder: 0.1, linearity: 0.1}
    sampled_times: 4
    # Later states are nearer to the unseen families than the training families' first ones are.
    latest_start: 15
    encoded_share: 0.125
    reconstructed_share: 0.125
    symmetries: [reflect]
    validate_every: 2750

# beyond_fields: entries like those of `own`, each fitted with no option.
fields:
  allen_cahn:
    simulate: &plane
      equation: AllenCahn
      parameters: {diffusivity: 0.05}
      length: 6.283
      points: 32
      dimensions: 2
      dt: 0.1
      snapshots: 31
      trajectories: 300
  burgers:
    simulate: {<<: *plane, equation: Burgers, parameters: {diffusivity: 0.1}}
  gray_scott:
    simulate: {<<: *plane, equation: GrayScott, parameters: {}, length: 0.5, dt: 2, offset: 0.4, amplitude: 0.3}

# Your own files and equations: see examples/own.yaml.
own: {}

lorenz:
  protocol:
    dt: 0.02
    train_until: 100
    starts: [100, 130, 160, 190, 220, 250, 280, 310, 340, 370]
    window: 50
  threshold: 0.5
  seeds: 10
  sweep_seeds: 3
  noises: [1.0e-5, 1.0e-3, 1.0e-2]
  rhos: [26, 28, 35, 45, 55, 65]
  # How wrong the hybrid's imperfect model is.
  rho_error: 0.05
  lyapunov_time: 2000
  # What fit_forecaster is given. The tuned variant gets nothing: it is what users get by default.
  options:
    slides:
      reservoir: &plain {readout: plain, spectral_radius: 0.9, input_scale: 0.5, bias_scale: 0, ridge: 1.0e-6}
      hybrid: *plain
      multistep: &adam {steps: 4000, learning_rate: 2.0e-3, input_scale: 0.5, output_scale: 4, refit: false}
      multistep-resnet: *adam
    tuned: {}
  forward_pinn: {horizon: 30, frozen_horizon: 40, iterations: 10, adam_horizons: [1, 3], adam_steps: 8000}
  inverse: {horizon: 10, points: 21, noise: 0.01, adam_steps: 8000, soap_steps: 4000, shooting_starts: 12}
