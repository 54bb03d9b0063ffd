# Makes the current folder's sources the library fanfold_<name>.
# USES lists the layers below it; SEES lists the libraries that no other layer may see through it.
function(fanfold_layer name)
  cmake_parse_arguments(LAYER "" "" "USES;SEES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM LAYER_USES PREPEND fanfold_)
  add_library(fanfold_${name} STATIC ${sources})
  target_include_directories(fanfold_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(fanfold_${name} PUBLIC ${LAYER_USES} PRIVATE ${LAYER_SEES})
endfunction()
