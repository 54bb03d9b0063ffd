# Users of libfanfold_trace, for tests/trace/test_recorder.py.
find_package(Threads REQUIRED)

add_executable(trace_user user.c)
target_link_libraries(trace_user PRIVATE trace_library Threads::Threads)

add_library(trace_plugin MODULE plugin.cpp)
target_link_libraries(trace_plugin PRIVATE trace_library)
set_target_properties(trace_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib CXX_STANDARD 11)

add_executable(trace_plugin_host plugin_host.c)
target_link_libraries(trace_plugin_host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
