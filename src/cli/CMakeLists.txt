find_package(CLI11 REQUIRED)

file(GLOB pool_sources CONFIGURE_DEPENDS pool_*.cpp dispatch.cpp)
add_library(pool_commands STATIC ${pool_sources})
target_link_libraries(pool_commands PUBLIC fanfold_pool CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${pool_sources})
add_executable(fanfold ${sources})
target_link_libraries(fanfold PRIVATE pool_commands fanfold_jobs fanfold_trace CLI11::CLI11)

add_executable(fanfold-pool pool_program/main.cpp)
target_link_libraries(fanfold-pool PRIVATE pool_commands)
target_link_options(fanfold-pool PRIVATE LINKER:--as-needed)
add_dependencies(fanfold fanfold-pool)

set_source_files_properties(main.cpp pool_program/main.cpp PROPERTIES
  COMPILE_DEFINITIONS FANFOLD_VERSION="${PROJECT_VERSION}")
