# clang, libFuzzer and the sanitizers' runtimes, for `make fuzz`. The libraries and libstdc++ come from environment.yml.
name: fanfold-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=22
  - compiler-rt=22
  - llvm-tools=22 # llvm-symbolizer, which gives reports their file names and lines
