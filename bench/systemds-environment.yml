# Apache SystemDS itself: the oracle of `make check-systemds`, and a peer in `make bench`.
name: fanfold-systemds
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - openjdk=17
  - pip
  - pip:
      - systemds==3.4.0 # Only its jars are used
