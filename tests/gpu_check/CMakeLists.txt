# The Makefile here builds the same program with no environment. These reuse what the ordinary build has compiled.
add_library(gpu_checks OBJECT algorithm_checks.cpp main.cpp reference.cpp sample.cpp speeds.cpp spill_check.cpp)
target_link_libraries(gpu_checks PUBLIC fanfold_shuffle)

add_executable(gpu_check_host system_host.cpp)
target_link_libraries(gpu_check_host PRIVATE gpu_checks)
add_test(NAME gpu_check_host COMMAND gpu_check_host --quick)

if(TARGET fanfold_cuda_code)
  # Taken whole, its algorithms leave the layer's own unused.
  add_executable(gpu_check_cuda system_cuda.cpp)
  target_link_libraries(gpu_check_cuda PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,fanfold_cuda_code> gpu_checks)
  add_test(NAME gpu_check_cuda COMMAND gpu_check_cuda --quick)
  set_tests_properties(gpu_check_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU, so nothing was checked")

  # The shell prints the exit status.
  add_test(NAME gpu_check_without_gpu COMMAND sh -c "\"$0\" 2>&1; echo status $?" $<TARGET_FILE:gpu_check_cuda>)
  set_tests_properties(gpu_check_without_gpu PROPERTIES
    ENVIRONMENT CUDA_VISIBLE_DEVICES=-1 PASS_REGULAR_EXPRESSION "^error: no GPU, so nothing was checked.*status 1")
endif()
