# find_package(fanfold) defines fanfold::fanfold (jobs, for C++20), fanfold::trace and fanfold::ensemble (both for C too).
include(${CMAKE_CURRENT_LIST_DIR}/fanfold-targets.cmake)
