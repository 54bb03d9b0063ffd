# The peers that `make bench` measures fanfold against.
name: fanfold-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy=2
  - scipy=1 # Numba's linear algebra calls into it
  - numba=0.68
  - pandas=3
  - polars=1
  - pyarrow=25
  - python-duckdb=1
  - threadpoolctl=3
  - tqdm=4
  - pip
  - pip:
      - ray[data]==2.61.*
