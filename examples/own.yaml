# ./run snakemake --cores all own --configfile examples/own.yaml
# docs/own-data.md explains the keys.
own:
  # A file of your own. Its path is seen from the folder in which you run.
  pendulum:
    file: examples/pendulum.csv
    ranks: [1, 2]

  # An equation of exponax, simulated from random smooth starts.
  fisher:
    simulate:
      equation: FisherKPP
      parameters: {diffusivity: 0.02, reactivity: 2.0}
      length: 6.28
      dt: 0.05
      offset: 0.3
      amplitude: 0.25
    symmetries: [shift]
    rank: 12
    ranks: [3, 7, 15]
