cmake_minimum_required(VERSION 3.28)
if(SKBUILD)
  include(cmake/pip.cmake)
endif()
project(fanfold VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/settings.cmake)
include(cmake/embed.cmake)
include(cmake/fortran.cmake)
include(cmake/layer.cmake)

# Lowest first: a layer may use only those listed before it.
foreach(layer base trace matrix ir table net sched dml fusion jit shuffle tasks runtime jobs pool cli capi library python)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
    add_subdirectory(src/${layer})
  endif()
endforeach()

include(cmake/install.cmake)
if(SKBUILD)
  return()
endif()

add_subdirectory(bench)
add_subdirectory(examples/ensemble_fortran)
add_subdirectory(examples/ensemble_mpi)
add_subdirectory(examples/trace_mpi)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/elastic/programs)
  add_subdirectory(tests/trace/programs)
endif()
