fanfold_layer(dml USES ir)

# The library's text is compiled in, so that the program is one file.
file(GLOB library CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/stdlib/*.dml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library})
set(BUNDLED_FILES "")
foreach(path ${library})
  cmake_path(GET path STEM name)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND BUNDLED_FILES "      {\"${name}\", \"${bytes}\"},\n")
endforeach()
configure_file(bundled.cpp.in bundled.cpp @ONLY)
target_sources(fanfold_dml PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/bundled.cpp)
