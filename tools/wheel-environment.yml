# The oldest Python that the wheel serves. It is too old for nanobind's stable ABI, and so gets a module of its own.
name: fanfold-wheel
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - scikit-build-core=1
  - pip
