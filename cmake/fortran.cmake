# Fortran is optional. Enabling the language would slow every configuration, so gfortran is called directly.
find_program(FANFOLD_GFORTRAN NAMES x86_64-conda-linux-gnu-gfortran gfortran)

# Makes a program of the sources, of which modules come before their users. INCLUDES are folders of others' modules.
function(fanfold_fortran_program name)
  cmake_parse_arguments(PROGRAM "" "" "SOURCES;INCLUDES" ${ARGN})
  if(NOT FANFOLD_GFORTRAN)
    return()
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.objects)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM PROGRAM_INCLUDES PREPEND -I)
  foreach(source ${PROGRAM_SOURCES})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    list(APPEND sources ${source})
    list(APPEND objects ${folder}/${stem}.o)
  endforeach()
  add_custom_command(OUTPUT ${objects} DEPENDS ${sources} WORKING_DIRECTORY ${folder} VERBATIM
    COMMAND ${FANFOLD_GFORTRAN} -c -O2 -fPIE -std=f2018 -ffp-contract=off -Wall -Wno-unused-dummy-argument
            ${PROGRAM_INCLUDES} ${sources})
  add_executable(${name} ${objects})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(${name} PRIVATE ensemble_library gfortran m)
endfunction()
