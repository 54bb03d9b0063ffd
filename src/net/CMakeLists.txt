find_package(OpenSSL REQUIRED COMPONENTS Crypto)
# Only their headers: the libraries are loaded when a job needs them.
find_path(UCX_HEADERS ucp/api/ucp.h REQUIRED)
find_path(MPI_C_HEADERS mpi.h REQUIRED)

fanfold_layer(net USES base trace SEES OpenSSL::Crypto ${CMAKE_DL_LIBS})
target_include_directories(fanfold_net SYSTEM PRIVATE ${UCX_HEADERS} ${MPI_C_HEADERS})
# The kernel cache tells by this which program or library made an entry.
target_link_options(fanfold_net INTERFACE LINKER:--build-id)

# Ranks tell by the version and a digest whether they run the same code, whatever it has been linked into.
set_source_files_properties(build_identity.cpp PROPERTIES COMPILE_DEFINITIONS FANFOLD_VERSION="${PROJECT_VERSION}")
set(root ${PROJECT_SOURCE_DIR})
file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${root}
  ${root}/src/*.h ${root}/src/*.cpp ${root}/include/*.h ${root}/stdlib/*.dml)
list(FILTER names EXCLUDE REGEX "^src/(cli|capi|python)/")
list(APPEND names cmake/settings.cmake)
list(JOIN names "\n" lines)
set(recipe ${CMAKE_CURRENT_BINARY_DIR}/recipe.txt)
file(CONFIGURE OUTPUT ${recipe}
  CONTENT "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_SYSTEM_PROCESSOR} ${FANFOLD_SANITIZE}\n${lines}\n")
list(TRANSFORM names PREPEND ${root}/)
set(digest ${CMAKE_CURRENT_BINARY_DIR}/source_digest.cpp)
add_custom_command(OUTPUT ${digest} DEPENDS ${recipe} ${names} ${root}/cmake/source_digest.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DRECIPE=${recipe} -DOUTPUT=${digest} -P ${root}/cmake/source_digest.cmake)
# In a library of its own, so that no other source waits for it.
add_library(fanfold_source_digest STATIC ${digest})
target_include_directories(fanfold_source_digest PRIVATE ${root}/src)
target_link_libraries(fanfold_net PRIVATE fanfold_source_digest)
