fanfold_layer(shuffle USES net table)

find_path(CCCL_HEADERS thrust/version.h PATH_SUFFIXES cccl REQUIRED)
set_source_files_properties(device/algorithms.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem;${CCCL_HEADERS}" COMPILE_DEFINITIONS THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
include(${PROJECT_SOURCE_DIR}/cmake/cuda.cmake)
