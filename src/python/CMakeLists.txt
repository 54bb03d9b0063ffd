find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

set(package ${PROJECT_BINARY_DIR}/python/fanfold)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# From Python 3.12 on it keeps to the stable ABI, so that one wheel serves every later version.
nanobind_add_module(_native STABLE_ABI NB_DOMAIN fanfold NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${sources})
target_link_libraries(_native PRIVATE fanfold_jobs fanfold_trace)
set_source_files_properties(module.cpp PROPERTIES COMPILE_DEFINITIONS FANFOLD_VERSION="${PROJECT_VERSION}")
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${exports})
target_link_options(_native PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)

# Links, so that a change to the package's Python needs no build.
file(GLOB old_entries ${package}/*)
foreach(entry ${old_entries})
  if(IS_SYMLINK ${entry} AND NOT EXISTS ${entry})
    file(REMOVE ${entry})
  endif()
endforeach()
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/fanfold/*)
list(FILTER entries EXCLUDE REGEX "/__pycache__$")
foreach(entry ${entries})
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

include(package.cmake)
