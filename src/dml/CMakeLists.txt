fanfold_layer(dml USES ir)

# The initialisers of a BundledFile for each script in `folder`.
function(read_scripts folder result)
  file(GLOB paths CONFIGURE_DEPENDS ${folder}/*.dml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(files "")
  foreach(path ${paths})
    cmake_path(GET path STEM name)
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND files "      {\"${name}\", \"${bytes}\"},\n")
  endforeach()
  set(${result} "${files}" PARENT_SCOPE)
endfunction()

# The library's text is compiled in, so that the program is one file.
read_scripts(${PROJECT_SOURCE_DIR}/stdlib BUNDLED_FILES)
read_scripts(${PROJECT_SOURCE_DIR}/stdlib/shared HELPER_FILES)
configure_file(bundled.cpp.in bundled.cpp @ONLY)
target_sources(fanfold_dml PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/bundled.cpp)
