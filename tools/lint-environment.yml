# The C++ formatter and linter. They are apart from environment.yml so that a user who only builds need not fetch them.
name: fanfold-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22
  - clang-22 # the compiler's own headers, which clang-tidy needs
