fig1:
  group: Koopman autoencoders
  title: Fig 01, the idea
  text: The encoder maps a state to coordinates in which a time step is a product with K. Sizes are those of ks-dt0.125-r21.
fig2:
  group: Learning the identity
  title: Fig 02, exact and trained weights
  text: Seven weights that give the identity everywhere, and those of the first trial that fits y = x on [-1, 1].
fig3:
  group: Learning the identity
  title: Fig 03, six trials
  text: The first six trials, which differ only in their random start.
fig4:
  group: Koopman autoencoders
  title: Fig 04, the architecture
  text: Residual outer networks around linear inner layers and K. Sizes are those of burgers-data3-r21.
fig5:
  group: Koopman autoencoders
  title: Fig 05, the five losses
  text: Each loss is the squared distance between the end of a path and its target, relative to the target.
fig6:
  group: Heat equation
  title: Fig 06, the linear network
  text: The network for the heat equation, with the sizes of heat-linear.
fig7:
  group: Heat equation
  title: Fig 07, the spectrum
  text: Learned and exact decay rates, and three pairs of decoded eigenvectors of K.
fig8:
  group: Heat equation
  title: Fig 08, encoder and DFT
  text: A narrow bump through the encoder and through the real DFT. The encoder may scale and turn each pair of modes.
fig9:
  group: Heat equation
  title: Fig 09, linear and nonlinear networks
  text: Forecasts of the training trajectory whose first state has the median size, and of sin(4x), which is unlike the training data.
fig10:
  group: Burgers equation
  title: Fig 10, the outer network
  text: The layers of the outer encoder of burgers-data3-r21. The outer decoder has the same ones.
fig11:
  group: Burgers equation
  title: Fig 11, three training sets
  text: Test prediction loss by family. No training set holds Gaussians or triangles. Open markers are published values.
fig12:
  group: Burgers equation
  title: Fig 12, forecasts
  text: Forecasts by burgers-data3-r128 of each family's test trajectory whose first state has the median size.
fig13:
  group: Burgers equation
  title: Fig 13, Cole-Hopf
  text: The outer encoder of burgers-data3-r128 and the Cole-Hopf transform, on the sine and the square wave of Fig 12.
fig14:
  group: Burgers equation
  title: Fig 14, the rank sweep
  text: Total validation loss on data set 3, also with the latent mean removed from the denominators of L3 and L5.
fig15:
  group: Burgers equation
  title: Fig 15, poor data and no skips
  text: >-
    Rank 21, on the square wave of Fig 12. The top two networks differ only in their data. The bottom two use data set 3
    and the paper's start, and differ only in their skip connections.
fig16:
  group: Kuramoto-Sivashinsky equation
  title: Fig 16, the outer network
  text: The layers of the outer encoder of ks-dt0.125-r21, as points by channels. The outer decoder has the same ones.
fig17:
  group: Kuramoto-Sivashinsky equation
  title: Fig 17, forecasts
  text: Forecasts by ks-dt0.125-r21 of each family's test trajectory whose first state has the median size.
fig18:
  group: Kuramoto-Sivashinsky equation
  title: Fig 18, the time step
  text: Test prediction loss, pooled over five families, along the homotopy chain, with the published values and linear DMD, whose growth is capped on validation data.
lorenz_diagrams:
  group: Lorenz-63
  title: The models
  text: The multistep network with its residual block, the reservoir, and the hybrid of a reservoir and an imperfect model.
lorenz_multistep:
  group: Lorenz-63
  title: Multistep forecasts
  text: Forecasts of the multistep networks from the first start with the first seed. Means are over all seeds and starts.
lorenz_reservoir:
  group: Lorenz-63
  title: Reservoir forecasts
  text: Forecasts of the reservoir from the first start with the first seed. Means are over all seeds and starts.
lorenz_hybrid:
  group: Lorenz-63
  title: Hybrid forecasts
  text: An imperfect model alone and inside the hybrid, first with rho set wrong, then with parameters that a PINN inferred from sparse, noisy samples.
lorenz_forward_pinn:
  group: Lorenz-63
  title: Forward PINN
  text: Solutions found from the equations alone, with the first seed, and the median error over seeds.
lorenz_inverse_pinn:
  group: Lorenz-63
  title: Inverse PINN
  text: Fits to sparse samples with the first seed, and the error of the inferred sigma, rho and beta over seeds.
lorenz_vpt:
  group: Lorenz-63
  title: Valid prediction time
  text: Error growth and valid times on clean data, over all seeds and starts. Dashed lines are the slides' variants.
lorenz_noise:
  group: Lorenz-63
  title: Noise
  text: Mean and standard deviation of the valid time, with noise on the training data and on the history.
lorenz_rho:
  group: Lorenz-63
  title: The rho sweep
  text: Measured Lyapunov exponents, and the mean and standard deviation of the valid time at each rho.
lorenz_mathieu:
  group: Lorenz-63
  title: Mathieu equation
  text: Forecasts of the Mathieu equation, with cos t and sin t as extra variables.
beyond_cole_hopf:
  group: Beyond the paper
  title: Cole-Hopf from data
  text: The equivariant model's filter, pointwise map and decay rates. One free factor gives the first mode the exact gain, and a lead in phase is drawn as a lag.
beyond_accuracy:
  group: Beyond the paper
  title: Accuracy
  text: The pooled test prediction loss of purely linear forecasts.
own-report:
  group: Your own data
  text: Eigenvalues, leading modes, the error against the horizon, and the first test forecast.
own-ranks:
  group: Your own data
  text: The error against the rank. Choose a rank by the validation error, not by the test error.
