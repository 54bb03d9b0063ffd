include(GNUInstallDirs)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ensemble_library SHARED ${sources})
# libfanfold_trace comes first, so that the layers' events go to its recorder and theirs is left out.
target_link_libraries(ensemble_library PUBLIC trace_library PRIVATE fanfold_jobs)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(ensemble_library PROPERTIES
  OUTPUT_NAME fanfold_ensemble VERSION 1.0.0 SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${exports} INSTALL_RPATH "$ORIGIN;${CMAKE_BUILD_RPATH}")
# It is never unloaded, since its pool's threads outlive a run.
target_link_options(ensemble_library PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--as-needed LINKER:--gc-sections)

set(headers ${PROJECT_SOURCE_DIR}/include/fanfold)
install(TARGETS ensemble_library trace_library LIBRARY COMPONENT ensemble)
install(FILES ${headers}/ensemble.h ${headers}/ensemble_mpi.h ${headers}/ensemble.f90 ${headers}/ensemble_mpi.f90
              ${headers}/trace.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/fanfold COMPONENT ensemble)
