find_package(LLVM 22.1 REQUIRED CONFIG)
find_package(sleef REQUIRED CONFIG)

fanfold_layer(jit USES fusion net trace SEES LLVM sleef::sleef ${CMAKE_DL_LIBS})
target_include_directories(fanfold_jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# Kernels on disk are keyed on it, so that no build loads what another one generated.
target_link_options(fanfold_jit INTERFACE LINKER:--build-id)
