#include "net/mpi/library.h"

#include <cstdlib>
#include <string_view>

namespace fanfold::net {
namespace {

bool is_on_one_host() {
  const char* here = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  const char* all = std::getenv("OMPI_COMM_WORLD_SIZE");
  return here != nullptr && all != nullptr && std::string_view(here) == all;
}

Mpi load() {
  const auto by_default = [](const char* name, const char* value) { setenv(name, value, /*overwrite=*/0); };
  // Neither it nor the UCX that it may load is to take signals, or to write among a table on standard output.
  by_default("OMPI_MCA_opal_signal", "");
  by_default("UCX_DEBUG_SIGNO", "0");
  by_default("UCX_HANDLE_ERRORS", "none");
  by_default("UCX_LOG_FILE", "stderr");
  if (is_on_one_host()) {
    // Looking for networks takes time, and would open ports that nobody needs.
    by_default("OMPI_MCA_pml", "ob1");
    by_default("OMPI_MCA_btl", "^tcp,uct,ofi,openib,usnic,smcuda");
    by_default("OMPI_MCA_osc", "^ucx");
    by_default("OMPI_MCA_coll", "^ucc,hcoll");
  }
  return {};
}

}  // namespace

const Mpi& mpi() {
  static const Mpi loaded = load();
  return loaded;
}

}  // namespace fanfold::net
