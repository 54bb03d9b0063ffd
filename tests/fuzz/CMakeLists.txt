find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
add_library(fuzz_targets OBJECT ${sources})
target_include_directories(fuzz_targets PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fuzz_targets PUBLIC fanfold_jobs fanfold_pool PRIVATE nlohmann_json::nlohmann_json)

# Every build compiles it, so that `make lint` sees it too.
add_library(fuzzer_main OBJECT fuzzer.cpp)
target_link_libraries(fuzzer_main PUBLIC fuzz_targets)

if(FANFOLD_FUZZ)
  include(instrument.cmake)
  target_precompile_headers(fuzz_targets REUSE_FROM standard_headers)
  file(GLOB runtime $ENV{FANFOLD_CLANG}/lib/clang/*/lib/*/libclang_rt.fuzzer_no_main*.a)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_main fuzz_targets ${runtime})
  target_link_options(fuzzer PRIVATE LINKER:--as-needed)
else()
  add_executable(fuzz_replay replay.cpp)
  target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
  target_link_options(fuzz_replay PRIVATE LINKER:--as-needed)
  add_test(NAME fuzz COMMAND fuzz_replay ${CMAKE_CURRENT_SOURCE_DIR}/cases)
endif()
