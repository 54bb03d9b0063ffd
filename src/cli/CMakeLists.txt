find_package(CLI11 REQUIRED)

file(GLOB pool_sources CONFIGURE_DEPENDS pool_*.cpp dispatch.cpp)
add_library(pool_commands STATIC ${pool_sources})
target_link_libraries(pool_commands PUBLIC fanfold_pool CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${pool_sources})
add_executable(fanfold-engine ${sources})
target_link_libraries(fanfold-engine PRIVATE pool_commands fanfold_jobs fanfold_trace CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS FANFOLD_VERSION="${PROJECT_VERSION}")

add_executable(fanfold front/main.cpp front/engine.cpp)
target_link_libraries(fanfold PRIVATE pool_commands)
target_link_options(fanfold PRIVATE LINKER:--as-needed)
add_dependencies(fanfold fanfold-engine)
# pip builds in a temporary folder, whose name anyone could take afterwards.
if(NOT SKBUILD)
  set_source_files_properties(front/engine.cpp PROPERTIES
    COMPILE_DEFINITIONS FANFOLD_BUILT_ENGINE="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fanfold-engine")
endif()
