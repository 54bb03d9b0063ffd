find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)

# The recorder is compiled once, for both the layer and libfanfold_trace, but for events.cpp. It cannot see `base`.
file(GLOB recorder_sources CONFIGURE_DEPENDS record/*.cpp)
list(FILTER recorder_sources EXCLUDE REGEX "/(autostart|control|events).cpp$")
add_library(trace_recorder OBJECT ${recorder_sources})
target_include_directories(trace_recorder PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
set_target_properties(trace_recorder PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

fanfold_layer(trace USES base SEES nlohmann_json::nlohmann_json Threads::Threads)
get_target_property(layer_sources fanfold_trace SOURCES)
list(FILTER layer_sources EXCLUDE REGEX "/trace/record/[^/]*$")
set_target_properties(fanfold_trace PROPERTIES SOURCES "${layer_sources};record/events.cpp;$<TARGET_OBJECTS:trace_recorder>")
add_subdirectory(report/page)

add_library(trace_library SHARED record/autostart.cpp record/control.cpp record/events.cpp
  $<TARGET_OBJECTS:trace_recorder>)
target_compile_definitions(trace_library PRIVATE FANFOLD_TRACE_LIBRARY)
target_include_directories(trace_library PRIVATE ${PROJECT_SOURCE_DIR}/src PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(trace_library PRIVATE Threads::Threads)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/record/exports.map)
set_target_properties(trace_library PROPERTIES
  OUTPUT_NAME fanfold_trace VERSION 1.0.0 SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${exports} INSTALL_RPATH "${CMAKE_BUILD_RPATH}")
# It is never unloaded: its thread and its exit handler outlive the plug-in that brought it in.
target_link_options(trace_library PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--as-needed)
# With a hidden C++ runtime of its own, it fits programs from any compiler, however old.
if(NOT FANFOLD_SANITIZE)
  target_link_options(trace_library PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
endif()

install(TARGETS trace_library LIBRARY COMPONENT trace)
install(FILES ${PROJECT_SOURCE_DIR}/include/fanfold/trace.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/fanfold COMPONENT trace)
