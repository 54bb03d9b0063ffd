# libfanfold: the layers as one shared library, which exports what include/fanfold declares and nothing else.
# Its events go to the recorder of libfanfold_trace, and so into the same trace as those of the user's program.
add_library(jobs_library SHARED ${PROJECT_SOURCE_DIR}/src/capi/shared_trace.cpp)
target_include_directories(jobs_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(jobs_library INTERFACE cxx_std_20)
# Nothing calls the public functions, so the layers that define them are taken whole.
target_link_libraries(jobs_library PRIVATE trace_library fanfold_jobs)
set_target_properties(jobs_library PROPERTIES LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,fanfold_jobs,fanfold_table,fanfold_net")

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The options are plain structs, whose layout may change with any minor version.
set_target_properties(jobs_library PROPERTIES
  OUTPUT_NAME fanfold VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports})
# It is never unloaded, since its pool's threads outlive a job.
target_link_options(jobs_library PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-z,defs LINKER:--as-needed LINKER:--gc-sections)
