find_package(FastFloat REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(OPENBLAS_LIBRARY openblas REQUIRED)

fanfold_layer(matrix USES base SEES FastFloat::fast_float hwy::hwy nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# OpenBLAS is loaded on first use rather than linked: most jobs never need it.
set_source_files_properties(algebra/blas.cpp PROPERTIES COMPILE_DEFINITIONS FANFOLD_OPENBLAS="${OPENBLAS_LIBRARY}")
# GCC warns of a path inside Boost that only arguments which were already refused could take.
set_source_files_properties(ops/distributions.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
# No code reads the floating-point flags, and keeping them exact stops loops with a comparison from being vectorised.
target_compile_options(fanfold_matrix PRIVATE -fno-trapping-math)
