# An nvcc for a CI machine that has none, so that the CUDA module is compiled there too. Nothing else needs it.
name: fanfold-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-version=13.0
  - cuda-nvcc-impl
  - cuda-cudart-static
