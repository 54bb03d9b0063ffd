# The peer of the `forecasts` workload. It needs an older pandas than the other peers, and conda-forge's build is behind.
name: fanfold-forecasts
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy=2
  - scipy=1
  - pandas=2
  - polars=1
  - pyarrow=25
  - statsmodels=0
  - pip
  - pip:
      - statsforecast==2.1.1
