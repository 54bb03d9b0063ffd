# Everything that building and testing need. `make` creates this environment by itself.
name: fanfold
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx_linux-64=14
  - gfortran_linux-64=14
  - cmake=4
  - ninja=1
  - ccache=4
  - mold=2
  # Tables
  - libarrow=25 # brings OpenSSL, which checks the secret of a job
  - libparquet=25
  - fast_float=8
  - libiconv=1
  # JIT
  - llvmdev=22
  - sleef=3
  # Numerics
  - openblas=0.3
  - liblapacke=3
  - tbb-devel=2023
  - libhwy=1
  - libboost-headers=1
  # Network
  - ucx=1
  - openmpi=5
  # The rest
  - cli11=2
  - fmt=12
  - nlohmann_json=3
  - gtest=1
  # Tests and tools
  - python=3.12
  - pip
  - pyarrow=25
  - numpy=2
  - scipy=1
  - polars=1
  - statsmodels=0
  - jsonschema=4
  - selenium=4
  - pytest=9
  - pytest-xdist=3
  - ruff=0.16
  - mypy=1
