find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(yaml-cpp REQUIRED)

fanfold_layer(pool USES base sched trace SEES nlohmann_json::nlohmann_json ${SQLite3_LIBRARIES} yaml-cpp::yaml-cpp)
target_include_directories(fanfold_pool SYSTEM PRIVATE ${SQLite3_INCLUDE_DIRS})
