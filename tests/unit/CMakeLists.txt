find_package(GTest REQUIRED)

# One binary per layer, from the folder of the same name.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(layer ${folders})
  if(TARGET fanfold_${layer})
    file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
    add_executable(test_${layer} ${sources})
    target_link_libraries(test_${layer} PRIVATE fanfold_${layer} GTest::gtest_main)
    add_test(NAME ${layer} COMMAND test_${layer})
    set_tests_properties(${layer} PROPERTIES ENVIRONMENT FANFOLD_CACHE_SIZE=0)
  endif()
endforeach()
