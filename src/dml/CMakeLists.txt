fanfold_layer(dml USES ir)

# The initialisers of a BundledFile for each script in `folder`.
function(read_scripts folder result)
  file(GLOB paths CONFIGURE_DEPENDS ${folder}/*.dml)
  set(files "")
  foreach(path ${paths})
    cmake_path(GET path STEM name)
    literal_of_file(${path} text)
    string(APPEND files "      {\"${name}\", ${text}},\n")
  endforeach()
  set(${result} "${files}" PARENT_SCOPE)
endfunction()

# The library's text is compiled in, so that the program is one file.
read_scripts(${PROJECT_SOURCE_DIR}/stdlib BUNDLED_FILES)
read_scripts(${PROJECT_SOURCE_DIR}/stdlib/shared HELPER_FILES)
configure_file(bundled.cpp.in bundled.cpp @ONLY)
target_sources(fanfold_dml PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/bundled.cpp)
