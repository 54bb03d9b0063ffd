find_package(GTest REQUIRED)

add_executable(test_formats small_records_test.cpp)
target_link_libraries(test_formats PRIVATE fanfold_jobs fanfold_pool GTest::gtest_main)
target_link_options(test_formats PRIVATE LINKER:--as-needed)
add_test(NAME formats COMMAND test_formats WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/samples)
