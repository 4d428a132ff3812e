# Published numbers, and nothing of ours. Figures and tables always label them as published.

# Gin, Lusch, Brunton and Kutz, "Deep learning models for global coordinate transformations that
# linearise PDEs", European Journal of Applied Mathematics, doi:10.1017/S0956792520000327.
koopman:
  # Exact, from the authors' notebook. Pooled test prediction loss, a row per rank.
  fig18:
    rank: [21, 128]
    dt: [0.125, 0.25, 0.5, 1.0]
    prediction_loss:
      - [0.008977, 0.022842, 0.133918, 0.464544]
      - [0.004763, 0.024210, 0.146724, 0.468727]
