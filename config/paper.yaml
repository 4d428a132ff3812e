# The paper's literal protocol, for GPUs. The paper gives its budgets in minutes; so that runs repeat, these are
# the epochs of the authors' later code.
cluster: {training_minutes: 1440, other_minutes: 120}

burgers:
  data: {train: 120000, validation: 30000}
  training: &protocol
    starts: [identity]
    square_dynamics: false
    optimiser: adam
    dynamics_scale: 1
    warmup_steps: 0
    final_rate_share: 1
    gradient_clip: null
    regularisation: 1.0e-8
    term_weights: {prediction: 1, linearity: 1}
    batch_size: 64
    sampled_times: null
    latest_start: 0
    encoded_share: 1
    reconstructed_share: 1
    outer_share: 1
    symmetries: []
    validation_trajectories: null
    search: {trials: 20, lowest_rate: 1.0e-6, highest_rate: 1.0e-3, autoencoder_epochs: 3, epochs: 15}
    epochs: 500
    patience: 50

ks:
  data: {train: 120000, validation: 30000, solver_step: 0.025}
  training:
    <<: *protocol
    epochs: 300

# Adam finds the fastest modes one at a time, between long plateaus. The data is a fifteenth of the others', so this
# is as many steps as they get.
heat:
  training: {<<: *protocol, epochs: 7500, patience: 750}
