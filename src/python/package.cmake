# What the package holds beside the module, in build/python and where pip installs it.

# OpenBLAS has one thread count for all its users, so sharing NumPy's would slow NumPy down or change our results.
find_program(FANFOLD_PATCHELF patchelf REQUIRED)
set(own_blas ${package}/lib/libfanfold_openblas.so)
cmake_path(GET OPENBLAS_LIBRARY PARENT_PATH blas_folder)
file(MAKE_DIRECTORY ${package}/bin ${package}/lib)
add_custom_command(OUTPUT ${own_blas} DEPENDS ${OPENBLAS_LIBRARY} VERBATIM
  COMMAND ${FANFOLD_PATCHELF} --set-soname libfanfold_openblas.so --output ${own_blas} ${OPENBLAS_LIBRARY}
  COMMAND ${FANFOLD_PATCHELF} --set-rpath ${blas_folder} ${own_blas})
add_custom_target(python_blas DEPENDS ${own_blas})
add_dependencies(_native python_blas)
set(module_search_path "$ORIGIN/lib" ${CMAKE_BUILD_RPATH})
set_target_properties(_native PROPERTIES BUILD_RPATH "${module_search_path}" INSTALL_RPATH "${module_search_path}")

# One that was built for a single version of Python would be imported first.
file(GLOB other_modules ${package}/_native.cpython-*.so)
if(other_modules)
  file(REMOVE ${other_modules})
endif()

# For `python -m fanfold`.
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fanfold ${package}/bin/fanfold SYMBOLIC)
if(TARGET fanfold_cuda)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib/libfanfold_cuda.so ${package}/lib/libfanfold_cuda.so SYMBOLIC)
endif()

if(SKBUILD)
  add_executable(python_command command.c)
  target_compile_options(python_command PRIVATE -O2)
  add_custom_target(python_install DEPENDS _native fanfold python_command cuda_module)
  install(TARGETS _native DESTINATION fanfold COMPONENT python)
  install(TARGETS fanfold_installed fanfold-engine DESTINATION fanfold/bin COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:python_command> DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME fanfold COMPONENT python)
  if(TARGET fanfold_cuda)
    install(TARGETS fanfold_cuda LIBRARY DESTINATION fanfold/lib COMPONENT python)
  endif()
  install(FILES ${own_blas} DESTINATION fanfold/lib COMPONENT python-blas)
endif()
