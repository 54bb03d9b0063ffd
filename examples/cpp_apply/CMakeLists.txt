cmake_minimum_required(VERSION 3.20)
project(fit_stores LANGUAGES CXX)

find_package(fanfold 0.1 REQUIRED)

add_executable(fit_stores fit_stores.cpp)
target_link_libraries(fit_stores PRIVATE fanfold::fanfold)
