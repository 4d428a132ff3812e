name: koopmake
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  # Snakemake is not on conda-forge, so pip installs the same pinned packages as ./run does.
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
