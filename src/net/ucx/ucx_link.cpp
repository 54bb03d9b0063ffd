#include "net/ucx/ucx_link.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "fanfold/gang.h"

namespace fanfold::net {
namespace {

constexpr unsigned kHandler = 0;
constexpr std::uint32_t kGiven =
    UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE;

void check(ucs_status_t status) {
  if (status == UCS_OK) return;
  fail<JobError>("cannot start UCX: {}; UCX_LOG_LEVEL=info shows more", ucx().ucs_status_string(status));
}

std::string cause_of(ucs_status_t status) { return text("its link failed ({})", ucx().ucs_status_string(status)); }

ucp_context_h make_context(const std::string& network, bool elastic) {
  ucp_config_t* read = nullptr;
  check(ucx().ucp_config_read(nullptr, nullptr, &read));
  const std::unique_ptr<ucp_config_t, void (*)(ucp_config_t*)> config(read, ucx().ucp_config_release);
  const bool is_local = network.empty() || network == GangOptions::kSharedMemory;
  if (network != GangOptions::kAllNetworks) {
    check(ucx().ucp_config_modify(read, "NET_DEVICES", is_local ? "lo" : network.c_str()));
  }
  // All senders share a receiver's queue in shared memory, and one that is killed or stopped while it holds a slot
  // blocks it for the rest. So elastic jobs use sockets, and single copies between processes for what is large.
  if ((elastic || network == GangOptions::kSharedMemory) && std::getenv("UCX_TLS") == nullptr) {
    const char* within_host = wants_cuda() ? "sm,cuda" : "sm";
    check(ucx().ucp_config_modify(read, "TLS", elastic ? "^posix,sysv,xpmem" : within_host));
  }
  const ucp_params_t wanted{.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP};
  ucp_context_h context = nullptr;
  check(ucx().ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &wanted, read, &context));
  return context;
}

}  // namespace

// UCX holds one of these two until its callback.
struct UcxLink::Sending {
  Peer& peer;
  Header header;
  Buffer message;
  DeviceBytes rest;
  std::string long_header;  // if it has a rest
};

struct UcxLink::Fetching {
  UcxLink& link;
  Arrival& arrival;
};

UcxLink::UcxLink(const std::string& network, bool elastic) : is_elastic_(elastic) {
  context_.reset(make_context(network, elastic));
  const ucp_worker_params_t wanted{.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                   .thread_mode = UCS_THREAD_MODE_SERIALIZED};
  ucp_worker_h worker = nullptr;
  check(ucx_.ucp_worker_create(context_.get(), &wanted, &worker));
  worker_.reset(worker);
  check(ucx_.ucp_worker_get_efd(worker, &descriptor_));

  const auto arrived = [](void* link, const void* header, std::size_t header_bytes, void* data, std::size_t bytes,
                          const ucp_am_recv_param_t* how) {
    return static_cast<UcxLink*>(link)->on_message({static_cast<const char*>(header), header_bytes}, data, bytes,
                                                   (how->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0);
  };
  const ucp_am_handler_param_t handler{
      .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
      .id = kHandler,
      .cb = arrived,
      .arg = this};
  check(ucx_.ucp_worker_set_am_recv_handler(worker, &handler));
}

UcxLink::~UcxLink() {
  for (auto& [rank, peer] : peers_) close(peer);
  while (progress()) {
  }
}

std::string UcxLink::address() const {
  ucp_address_t* address = nullptr;
  std::size_t bytes = 0;
  check(ucx_.ucp_worker_get_address(worker_.get(), &address, &bytes));
  std::string copy(reinterpret_cast<const char*>(address), bytes);
  ucx_.ucp_worker_release_address(worker_.get(), address);
  return copy;
}

void UcxLink::identify(Rank own, const Token& token) {
  own_ = own;
  token_ = token;
}

UcxLink::Peer& UcxLink::peer_of(Rank rank) { return peers_.try_emplace(rank, Peer{this, rank}).first->second; }

void UcxLink::add_peer(Rank rank, std::string_view address) {
  Peer& peer = peer_of(rank);
  peer.address = address;
  for (auto& [channel, start, rest] : std::exchange(peer.held, {}))
    send(rank, channel, std::move(start), std::move(rest));
}

void UcxLink::drop_peer(Rank rank, const std::string& cause) {
  mailbox().report_loss(rank, cause);
  Peer& peer = peer_of(rank);
  if (std::exchange(peer.is_lost, true)) return;
  peer.held.clear();
  to_close_.push_back(&peer);
  if (!is_elastic_) return;
  ignore(rank);  // the job goes on, and must not take it for a new runner
  losses_.emplace_back(rank, cause);
}

void UcxLink::connect(Peer& peer) {
  const auto failed = [](void* argument, ucp_ep_h /*endpoint*/, ucs_status_t status) {
    const Peer& lost = *static_cast<Peer*>(argument);
    lost.link->drop_peer(lost.rank, cause_of(status));
  };
  const ucp_ep_params_t wanted{.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                             UCP_EP_PARAM_FIELD_ERR_HANDLER,
                               .address = reinterpret_cast<const ucp_address_t*>(peer.address.data()),
                               .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                               .err_handler = {failed, &peer}};
  const ucs_status_t status = ucx_.ucp_ep_create(worker_.get(), &wanted, &peer.endpoint);
  if (status != UCS_OK) drop_peer(peer.rank, cause_of(status));
}

void UcxLink::close(Peer& peer) {
  peer.is_lost = true;
  if (peer.endpoint == nullptr) return;
  const ucp_request_param_t how{.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = UCP_EP_CLOSE_FLAG_FORCE};
  void* request = ucx_.ucp_ep_close_nbx(std::exchange(peer.endpoint, nullptr), &how);
  if (UCS_PTR_IS_PTR(request)) ucx_.ucp_request_free(request);
}

bool UcxLink::reaches_devices(bool of_cuda) const {
  ucp_context_attr_t has{.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
  if (ucx_.ucp_context_query(context_.get(), &has) != UCS_OK) return false;
  return (has.memory_types & (std::uint64_t{1} << (of_cuda ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST))) != 0;
}

// UCX works in the CUDA context of whichever thread calls it.
std::shared_ptr<DeviceMemory> UcxLink::selected_device() const {
  std::shared_ptr<DeviceMemory> device = device_.lock();
  return device && device->select() ? device : nullptr;
}

ucs_memory_type_t UcxLink::type_of(const DeviceBytes& bytes) const {
  const std::shared_ptr<DeviceMemory> device = bytes.memory ? device_.lock() : nullptr;
  return device && device->is_cuda() ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST;
}

void UcxLink::send(Rank to, Channel channel, Buffer start, DeviceBytes rest) {
  const auto device = selected_device();
  Peer& peer = peer_of(to);
  if (peer.address.empty() && !peer.is_lost) {
    peer.held.emplace_back(channel, std::move(start), std::move(rest));
    return;
  }
  if (peer.endpoint == nullptr && !peer.is_lost) connect(peer);
  if (peer.is_lost) return;

  auto* sending = new Sending{peer, {token_, own_, channel, peer.sent++}, std::move(start), std::move(rest)};
  ucp_request_param_t how{.op_attr_mask = kGiven, .user_data = sending, .memory_type = type_of(sending->rest)};
  std::string_view header(reinterpret_cast<const char*>(&sending->header), sizeof(Header));
  std::string_view data(sending->message.data(), sending->message.size());
  if (sending->rest.memory) {
    header = sending->long_header.append(header).append(data);
    data = {sending->rest.memory.get(), sending->rest.size};
    // Only then does the receiver choose where it lands.
    how.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    how.flags = UCP_AM_SEND_FLAG_RNDV;
  }
  how.cb.send = [](void* request, ucs_status_t status, void* argument) {
    auto& sent = *static_cast<Sending*>(argument);
    sent.peer.link->finish(sent, status);
    ucx().ucp_request_free(request);
  };
  begin_send();
  void* request =
      ucx_.ucp_am_send_nbx(peer.endpoint, kHandler, header.data(), header.size(), data.data(), data.size(), &how);
  if (!UCS_PTR_IS_PTR(request)) finish(*sending, UCS_PTR_STATUS(request));
}

void UcxLink::finish(Sending& sending, ucs_status_t status) {
  const std::unique_ptr<Sending> owned(&sending);
  if (status != UCS_OK) drop_peer(sending.peer.rank, cause_of(status));
  end_send(std::move(sending.message));
}

ucs_status_t UcxLink::on_message(std::string_view header_bytes, void* data, std::size_t bytes, bool must_fetch) {
  Header header{};
  if (header_bytes.size() < sizeof header) return UCS_OK;
  std::memcpy(&header, header_bytes.data(), sizeof header);
  if (!are_equal(view_of(header.token), view_of(token_)) || header.from < 0) return UCS_OK;
  try {
    const std::string_view start = header_bytes.substr(sizeof header);
    const std::shared_ptr<DeviceMemory> device = must_fetch && !start.empty() ? selected_device() : nullptr;
    DeviceBytes rest = device ? device->allocate(bytes) : DeviceBytes();
    Arrival& arrival = begin_arrival(header.from, header.number, header.channel, start.size() + bytes - rest.size);
    arrival.rest = std::move(rest);
    std::ranges::copy(start, arrival.message.begin());
    if (must_fetch) {
      fetch(arrival, data, bytes);
      return UCS_INPROGRESS;
    }
    if (bytes > 0) std::memcpy(arrival.message.data() + start.size(), data, bytes);
    end_arrival(arrival);
  } catch (const std::exception& error) {
    drop_peer(header.from, text("rank {} could not take its message: {}", own_, error.what()));
  }
  return UCS_OK;
}

void UcxLink::fetch(Arrival& arrival, void* descriptor, std::size_t bytes) {
  auto* fetching = new Fetching{*this, arrival};
  ucp_request_param_t how{.op_attr_mask = kGiven, .user_data = fetching, .memory_type = type_of(arrival.rest)};
  how.cb.recv_am = [](void* request, ucs_status_t status, std::size_t /*bytes*/, void* argument) {
    const auto& fetched = *static_cast<Fetching*>(argument);
    fetched.link.finish(fetched, status);
    ucx().ucp_request_free(request);
  };
  char* into =
      arrival.rest.memory ? arrival.rest.memory.get() : arrival.message.data() + arrival.message.size() - bytes;
  void* request = ucx_.ucp_am_recv_data_nbx(worker_.get(), descriptor, into, bytes, &how);
  if (!UCS_PTR_IS_PTR(request)) finish(*fetching, UCS_PTR_STATUS(request));
}

void UcxLink::finish(const Fetching& fetching, ucs_status_t status) {
  const std::unique_ptr<const Fetching> owned(&fetching);
  if (status == UCS_OK) {
    end_arrival(fetching.arrival);
  } else {
    abandon_arrival(fetching.arrival, cause_of(status));
  }
}

bool UcxLink::progress() {
  const auto device = selected_device();
  for (Peer* peer : std::exchange(to_close_, {})) close(*peer);
  return ucx_.ucp_worker_progress(worker_.get()) != 0;
}

std::optional<int> UcxLink::arm() {
  return ucx_.ucp_worker_arm(worker_.get()) == UCS_OK ? std::optional(descriptor_) : std::nullopt;
}

}  // namespace fanfold::net
