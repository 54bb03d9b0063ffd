find_package(OpenSSL REQUIRED COMPONENTS Crypto)
# Only their headers: the libraries are loaded when a job needs them.
find_path(UCX_HEADERS ucp/api/ucp.h REQUIRED)
find_path(MPI_C_HEADERS mpi.h REQUIRED)

fanfold_layer(net USES base trace SEES OpenSSL::Crypto ${CMAKE_DL_LIBS})
target_include_directories(fanfold_net SYSTEM PRIVATE ${UCX_HEADERS} ${MPI_C_HEADERS})
# Ranks tell by these whether they run the same program.
target_link_options(fanfold_net INTERFACE LINKER:--build-id)
set_source_files_properties(build_identity.cpp PROPERTIES COMPILE_DEFINITIONS FANFOLD_VERSION="${PROJECT_VERSION}")
