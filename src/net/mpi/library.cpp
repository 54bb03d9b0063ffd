#include "net/mpi/library.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstdlib>
#include <cstring>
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
    by_default("UCX_MEM_EVENTS", "no");  // whose patching of the allocator alone takes 0.4 s
    by_default("OMPI_MCA_accelerator", "null");
    by_default("OMPI_MCA_pml", "ob1");
    by_default("OMPI_MCA_btl", "^tcp,uct,ofi,openib,usnic,smcuda");
    by_default("OMPI_MCA_osc", "^ucx");
    by_default("OMPI_MCA_coll", "^ucc,hcoll");
  }
  return {};
}

}  // namespace

void hurry_launcher_connection() {
  constexpr int kDescriptorsToTry = 256;
  const char* server = std::getenv("PMIX_SERVER_URI4");
  const char* colon = server != nullptr ? std::strrchr(server, ':') : nullptr;
  if (colon == nullptr) return;
  const long port = std::strtol(colon + 1, nullptr, 10);
  for (int descriptor = 0; descriptor < kDescriptorsToTry; ++descriptor) {
    sockaddr_in peer{};
    socklen_t bytes = sizeof peer;
    if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &bytes) != 0) continue;
    const int on = 1;
    if (peer.sin_family == AF_INET && ntohs(peer.sin_port) == port) {
      setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }
  }
}

const Mpi& mpi() {
  static const Mpi loaded = load();
  return loaded;
}

}  // namespace fanfold::net
