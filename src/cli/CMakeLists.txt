find_package(CLI11 REQUIRED)

file(GLOB pool_sources CONFIGURE_DEPENDS pool_*.cpp dispatch.cpp)
add_library(pool_commands STATIC ${pool_sources})
target_link_libraries(pool_commands PUBLIC fanfold_pool CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${pool_sources})
add_executable(fanfold-engine ${sources})
target_link_libraries(fanfold-engine PRIVATE pool_commands fanfold_jobs fanfold_trace CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS FANFOLD_VERSION="${PROJECT_VERSION}")

add_library(front_main OBJECT front/main.cpp)
target_link_libraries(front_main PUBLIC pool_commands)
foreach(front fanfold fanfold_installed)
  add_executable(${front} front/engine.cpp)
  target_link_libraries(${front} PRIVATE front_main)
  target_link_options(${front} PRIVATE LINKER:--as-needed)
endforeach()
add_dependencies(fanfold fanfold-engine fanfold_installed)
# What is installed must not know the build folder, whose name anyone could take afterwards.
target_compile_definitions(fanfold PRIVATE FANFOLD_BUILT_ENGINE="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fanfold-engine")
set_target_properties(fanfold_installed PROPERTIES
  OUTPUT_NAME fanfold RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/installed)
