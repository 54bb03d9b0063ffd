# Sets a build by pip up as `make` does, however the environment was entered. It then gives the same results, and finds
# the same objects in ccache. Included before project().
set(compilers bin/x86_64-conda-linux-gnu)
foreach(candidate "$ENV{FANFOLD_ENV}" "${Python_ROOT_DIR}" "$ENV{CONDA_PREFIX}")
  if(candidate AND EXISTS "${candidate}/${compilers}-g++" AND EXISTS "${candidate}/lib/cmake/Arrow")
    set(environment "${candidate}")
    break()
  endif()
endforeach()
if(NOT environment)
  message(FATAL_ERROR "
 fanfold is built with the compiler and libraries of its conda environment, and this is not it.
 In a checkout of fanfold, either build a wheel, which needs no conda where it is installed:
     make wheel && pip install dist/fanfold-*.whl
 or create the environment, and install there:
     conda env create -f environment.yml && conda activate fanfold && pip install .
")
endif()

# Activating the environment sets these, to flags that are meant for conda's own packages.
foreach(variable CFLAGS CPPFLAGS CXXFLAGS LDFLAGS)
  unset(ENV{${variable}})
endforeach()
set(CMAKE_C_COMPILER ${environment}/${compilers}-gcc)
set(CMAKE_CXX_COMPILER ${environment}/${compilers}-g++)
set(CMAKE_PREFIX_PATH ${environment})
set(CMAKE_BUILD_RPATH ${environment}/lib)
file(GLOB nanobind_ROOT ${environment}/lib/python3.[0-9][0-9]/site-packages/nanobind/cmake)
file(READ ${CMAKE_SOURCE_DIR}/CMakePresets.json presets)
string(JSON release_flags GET ${presets} configurePresets 0 cacheVariables CMAKE_CXX_FLAGS_RELEASE)
set(CMAKE_CXX_FLAGS_RELEASE ${release_flags} CACHE STRING "Those of the preset `release`")

# The compiler looks for it on PATH.
find_program(FANFOLD_MOLD ld.mold PATHS ENV PATH NO_DEFAULT_PATH)
if(FANFOLD_MOLD)
  set(CMAKE_LINKER_TYPE MOLD)
endif()

# The cache is that of tools/in-env. pip may have cloned the sources, so their folder is not the one named there.
if(EXISTS ${environment}/bin/ccache)
  if(DEFINED ENV{CCACHE_DIR})
    set(objects "$ENV{CCACHE_DIR}")
  elseif(DEFINED ENV{FANFOLD_BUILD_CACHE})
    set(objects "$ENV{FANFOLD_BUILD_CACHE}/ccache")
  elseif(DEFINED ENV{XDG_CACHE_HOME})
    set(objects "$ENV{XDG_CACHE_HOME}/fanfold/ccache")
  else()
    set(objects "$ENV{HOME}/.cache/fanfold/ccache")
  endif()
  set(CMAKE_CXX_COMPILER_LAUNCHER ${environment}/bin/ccache cache_dir=${objects} base_dir=${CMAKE_SOURCE_DIR} hash_dir=false)
endif()
