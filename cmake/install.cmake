# What `cmake --install` gives. The components `trace` and `ensemble` are beside their libraries, and need no more.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# What is installed goes on loading its dependencies from the environment that built it.
set_target_properties(fanfold_installed fanfold-engine PROPERTIES INSTALL_RPATH "${CMAKE_BUILD_RPATH}")
set_target_properties(jobs_library PROPERTIES INSTALL_RPATH "$ORIGIN;${CMAKE_BUILD_RPATH}" EXPORT_NAME fanfold)
set_target_properties(trace_library PROPERTIES EXPORT_NAME trace)
set_target_properties(ensemble_library PROPERTIES EXPORT_NAME ensemble)

# A program that an older compiler built would otherwise load that compiler's C++ runtime, which ours cannot use.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
  OUTPUT_VARIABLE compilers_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET compilers_runtime PARENT_PATH compilers_libraries)
find_file(FANFOLD_CXX_RUNTIME libstdc++.so.6 PATHS ${CMAKE_BUILD_RPATH} ${compilers_libraries} NO_DEFAULT_PATH)
if(FANFOLD_CXX_RUNTIME)
  target_link_libraries(jobs_library INTERFACE $<INSTALL_INTERFACE:${FANFOLD_CXX_RUNTIME}>)
endif()

install(TARGETS fanfold_installed fanfold-engine RUNTIME COMPONENT program)
if(TARGET fanfold_cuda)
  install(TARGETS fanfold_cuda LIBRARY DESTINATION lib COMPONENT program OPTIONAL)
endif()
install(TARGETS jobs_library trace_library ensemble_library EXPORT fanfold-targets
  LIBRARY COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/fanfold TYPE INCLUDE COMPONENT library)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fanfold)
install(EXPORT fanfold-targets NAMESPACE fanfold:: FILE fanfold-targets.cmake DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(fanfold-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/fanfold-config.cmake ${PROJECT_BINARY_DIR}/fanfold-config-version.cmake
  DESTINATION ${package_folder} COMPONENT library)
