# A second Python for the Atari test: conda-forge builds ale-py and box2d-py for different Pythons.
channels: [conda-forge]
dependencies:
  - python=3.11
  - ale-py
  - gymnasium
