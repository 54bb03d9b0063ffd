find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(yaml-cpp REQUIRED)

fanfold_layer(pool USES base trace SEES nlohmann_json::nlohmann_json ${SQLite3_LIBRARIES} yaml-cpp::yaml-cpp)
target_include_directories(fanfold_pool SYSTEM PRIVATE ${SQLite3_INCLUDE_DIRS})
if(TARGET fanfold_sched)
  target_link_libraries(fanfold_pool PUBLIC fanfold_sched)
endif()
