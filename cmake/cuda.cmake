# The module that `--device cuda` loads, where there is an nvcc that can build it. The target `cuda_module` is always
# there. CMake's own CUDA language is not used, since it ends the configuration over an nvcc that does not work.
#
# CUDACXX names the nvcc, if it is not the one on PATH. FANFOLD_CUDA=off leaves the module out, and FANFOLD_CUDA=on
# makes it an error not to build it. Both are read from the environment when CMake configures.
add_custom_target(cuda_module ALL)

function(fanfold_without_cuda reason)
  if("$ENV{FANFOLD_CUDA}" STREQUAL on)
    message(FATAL_ERROR "FANFOLD_CUDA is on, but ${reason}")
  elseif(nvcc)
    message(WARNING "Building without `--device cuda`, since ${reason}")
  endif()
endfunction()

function(fanfold_cuda_module)
  if(FANFOLD_SANITIZE OR "$ENV{FANFOLD_CUDA}" STREQUAL off)
    return()
  endif()
  find_program(nvcc NAMES $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin NO_CACHE)
  if(NOT nvcc)
    fanfold_without_cuda("there is no nvcc")
    return()
  endif()

  # The same CCCL as the host's form is tested with. Newer GPUs compile the last architecture's PTX as they load it.
  set(compile ${nvcc} -ccbin=${CMAKE_CXX_COMPILER} -std=c++20 -O2 -DNDEBUG -I${CCCL_HEADERS} -I${PROJECT_SOURCE_DIR}/src
    -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_90,code=compute_90
    --Werror=all-warnings -Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra,-Wno-missing-field-initializers,-Werror)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/cuda)
  file(CONFIGURE OUTPUT ${folder}/probe.cu CONTENT "#include <cuda/std/version>\n")
  execute_process(COMMAND ${compile} -M probe.cu WORKING_DIRECTORY ${folder}
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(failed)
    fanfold_without_cuda("${nvcc} is too old, or refuses the C++ compiler:\n${complaint}")
    return()
  endif()

  file(REAL_PATH ${nvcc} real_nvcc)
  cmake_path(GET real_nvcc PARENT_PATH programs)
  find_library(cudart libcudart_static.a HINTS ${programs}/.. NO_DEFAULT_PATH NO_CACHE
    PATH_SUFFIXES lib64 lib targets/x86_64-linux/lib lib/x86_64-linux-gnu)
  if(NOT cudart)
    fanfold_without_cuda("there is no libcudart_static.a beside ${nvcc}")
    return()
  endif()

  set(device ${PROJECT_SOURCE_DIR}/src/shuffle/device)
  file(GLOB sources CONFIGURE_DEPENDS ${device}/*.cu)
  foreach(source ${device}/algorithms.cpp ${sources})
    cmake_path(GET source STEM name)
    set(object ${folder}/${name}.o)
    # It must run in this folder's build folder, against which CMake reads the paths that ccache has made relative.
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${compile} -MD -MT cuda/${name}.o -MF ${object}.d -x cu -c ${source} -o ${object}
      COMMENT "Building CUDA object ${name}.o" VERBATIM)
    list(APPEND objects ${object})
  endforeach()

  # The static runtime looks for the driver only when it is first called, so the module loads without one.
  add_library(fanfold_cuda_code STATIC ${objects})
  set_target_properties(fanfold_cuda_code PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(fanfold_cuda_code INTERFACE ${cudart} ${CMAKE_DL_LIBS} rt pthread)
  file(CONFIGURE OUTPUT ${folder}/empty.cpp CONTENT "")
  add_library(fanfold_cuda MODULE ${folder}/empty.cpp)
  set_target_properties(fanfold_cuda PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH "${CMAKE_BUILD_RPATH}")
  target_link_libraries(fanfold_cuda PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,fanfold_cuda_code>)
  target_link_options(fanfold_cuda PRIVATE LINKER:--exclude-libs,libcudart_static.a LINKER:-z,defs LINKER:-z,nodelete)
  add_dependencies(cuda_module fanfold_cuda)
endfunction()

fanfold_cuda_module()
