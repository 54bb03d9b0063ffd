#pragma once

#include <ucp/api/ucp.h>

#include "net/shared_library.h"

namespace fanfold::net {

struct Ucx {
  SharedLibrary library{"UCX", "libucp.so.0", "FANFOLD_UCX_LIBRARY"};

  FANFOLD_LOADED(ucp_am_recv_data_nbx);
  FANFOLD_LOADED(ucp_am_send_nbx);
  FANFOLD_LOADED(ucp_cleanup);
  FANFOLD_LOADED(ucp_config_modify);
  FANFOLD_LOADED(ucp_config_read);
  FANFOLD_LOADED(ucp_config_release);
  FANFOLD_LOADED(ucp_context_query);
  FANFOLD_LOADED(ucp_ep_close_nbx);
  FANFOLD_LOADED(ucp_ep_create);
  FANFOLD_LOADED(ucp_init_version);
  FANFOLD_LOADED(ucp_request_free);
  FANFOLD_LOADED(ucp_worker_arm);
  FANFOLD_LOADED(ucp_worker_create);
  FANFOLD_LOADED(ucp_worker_destroy);
  FANFOLD_LOADED(ucp_worker_get_address);
  FANFOLD_LOADED(ucp_worker_get_efd);
  FANFOLD_LOADED(ucp_worker_progress);
  FANFOLD_LOADED(ucp_worker_release_address);
  FANFOLD_LOADED(ucp_worker_set_am_recv_handler);
  FANFOLD_LOADED(ucs_status_string);
};

// The first call sets UCX's variables, except those that the user has, and loads it. Throws JobError.
const Ucx& ucx();

// Whether FANFOLD_DEVICE asks for UCX's CUDA modules. They start the driver, so other jobs leave them out.
bool wants_cuda();

}  // namespace fanfold::net
