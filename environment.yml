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
  - libarrow=25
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
  - openssl=3
  # GPU
  - cccl=3
  # The rest
  - cli11=2
  - fmt=12
  - nlohmann_json=3
  - yaml-cpp=0.8
  - libsqlite=3
  - gtest=1
  # The Python package
  - python=3.12
  - nanobind=2
  - scikit-build-core=1
  - python-build=1
  - auditwheel=6
  - patchelf=0
  - tqdm=4
  # Tests and tools
  - pyarrow=25
  - numpy=2
  - scipy=1
  - polars=1
  - pandas=3
  - python-duckdb=1
  - numba=0.68
  - ipykernel=7
  - pyyaml=6
  - prometheus_client=0
  - statsmodels=0
  - jsonschema=4
  - selenium=4
  - pytest=9
  - pytest-xdist=3
  - ruff=0.16
  - mypy=1
  - pip
  - pip:
      - ray[data]==2.61.* # conda-forge's build needs an older Arrow
