find_package(fmt REQUIRED)
find_package(TBB REQUIRED)

fanfold_layer(base SEES TBB::tbb)
target_link_libraries(fanfold_base PUBLIC fmt::fmt)

# TBB's library is not instrumented, so its half in our code must not be either; parallel.cpp tells TSan the ordering.
if(FANFOLD_SANITIZE STREQUAL "thread")
  set_source_files_properties(parallel.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS FANFOLD_THREAD_SANITIZER)
endif()
