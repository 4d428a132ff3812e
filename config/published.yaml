# Published numbers, and nothing of ours. Figures and tables always label them as published.

# Gin, Lusch, Brunton and Kutz, "Deep learning models for global coordinate transformations that
# linearise PDEs", European Journal of Applied Mathematics, doi:10.1017/S0956792520000327.
koopman:
  # Two of its six trials.
  fig3: {share_not_fitting: 0.333}
  heat: {linear_total: 0.0711, nonlinear_total: 0.0449}
  # Read off the plot, to about 10%. By rank and data set: white noise, sine, square, Gaussian, triangle.
  fig11:
    rank: [128, 21]
    data_set: [1, 2, 3]
    prediction_loss:
      - - [0.00030, 0.019, 0.013, 0.082, 0.0092]
        - [0.00074, 0.0013, 0.020, 0.087, 0.0093]
        - [0.00043, 0.00090, 0.0015, 0.041, 0.0036]
      - - [0.018, 4.2, 0.043, 0.18, 0.033]
        - [0.020, 0.00066, 0.033, 0.091, 0.020]
        - [0.020, 0.00073, 0.0020, 0.020, 0.0023]
  # Read off the plot, to about 10%.
  fig14:
    rank: [1, 2, 4, 8, 11, 16, 21, 32, 64, 128]
    total_loss: [1.5, 0.71, 0.37, 0.15, 0.10, 0.046, 0.024, 0.014, 0.0084, 0.0020]
  # Section 5, which gives only the increase at dt = 0.5.
  homotopy:
    - {dt: 0.25, rank: 128, homotopy_total: 0.0192, scratch_total: 0.0254, increase_percent: 32}
    - {dt: 0.25, rank: 21, homotopy_total: 0.0257, scratch_total: 0.1753, increase_percent: 582}
    - {dt: 0.5, rank: 128, increase_percent: 45}
    - {dt: 0.5, rank: 21, increase_percent: 25}
  # Exact, from the authors' notebook. Pooled test prediction loss, a row per rank.
  fig18:
    rank: [21, 128]
    dt: [0.125, 0.25, 0.5, 1.0]
    prediction_loss:
      - [0.008977, 0.022842, 0.133918, 0.464544]
      - [0.004763, 0.024210, 0.146724, 0.468727]

# Zhang, "PINN, MSNN and Reservoir Computing", slides, 8 August 2019.
lorenz:
  lyapunov_exponent: 0.91
  # The slides state neither the threshold nor the unit of time.
  vpt: {reservoir: 3.66, multistep: 4.29, multistep-resnet: 5.36, hybrid: 12.0}
  # Mean relative error of sigma, rho and beta, in percent, from samples that the slides do not describe.
  inverse: {feed-forward: 34.51, lstm: 0.31}
