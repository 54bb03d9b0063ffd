#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "net/link.h"
#include "net/rendezvous/secret.h"
#include "net/ucx/library.h"

namespace fanfold::net {

// Active messages between UCX workers. Peers may be added and dropped at any time, and get an endpoint when they are
// first sent something. What is sent to one that has yet to be added waits for that.
class UcxLink : public Link {
 public:
  // The parameters are as in GangOptions. Throws JobError.
  explicit UcxLink(const std::string& network, bool elastic = false);
  ~UcxLink() override;

  [[nodiscard]] std::string address() const;
  // Messages carry both. Those that arrive without the token are ignored.
  void identify(Rank own, const Token& token);
  void add_peer(Rank rank, std::string_view address);
  void drop_peer(Rank rank, const std::string& cause);
  // The peers dropped since the last call, with the causes.
  std::vector<std::pair<Rank, std::string>> take_losses() { return std::exchange(losses_, {}); }

  // These three are as in Transport.
  [[nodiscard]] bool reaches_devices(bool of_cuda) const;
  void receive_into(const std::shared_ptr<DeviceMemory>& memory) { device_ = memory; }
  void send(Rank to, Channel channel, Buffer start, DeviceBytes rest);

  void send(Rank to, Channel channel, Buffer message) override { send(to, channel, std::move(message), {}); }
  bool progress() override;
  std::optional<int> arm() override;

 private:
  // For a message from a device, the start follows it, and UCX's data is only the rest.
  struct Header {
    Token token;
    Rank from;
    Channel channel;
    std::uint64_t number;
  };
  struct Peer {
    UcxLink* link = nullptr;
    Rank rank = 0;
    std::string address;
    ucp_ep_h endpoint = nullptr;
    std::uint64_t sent = 0;
    bool is_lost = false;
    std::vector<std::tuple<Channel, Buffer, DeviceBytes>> held;  // until its address is known
  };
  struct Sending;
  struct Fetching;

  Peer& peer_of(Rank rank);
  void connect(Peer& peer);
  void close(Peer& peer);
  void finish(Sending& sending, ucs_status_t status);
  void finish(const Fetching& fetching, ucs_status_t status);
  ucs_status_t on_message(std::string_view header_bytes, void* data, std::size_t bytes, bool must_fetch);
  void fetch(Arrival& arrival, void* descriptor, std::size_t bytes);
  [[nodiscard]] ucs_memory_type_t type_of(const DeviceBytes& bytes) const;
  [[nodiscard]] std::shared_ptr<DeviceMemory> selected_device() const;

  const Ucx& ucx_ = ucx();
  bool is_elastic_;
  Rank own_ = 0;
  Token token_{};
  std::weak_ptr<DeviceMemory> device_;
  std::map<Rank, Peer> peers_;
  std::vector<std::pair<Rank, std::string>> losses_;
  std::vector<Peer*> to_close_;  // since a callback may not
  std::unique_ptr<ucp_context, void (*)(ucp_context_h)> context_{nullptr, ucx_.ucp_cleanup};
  std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)> worker_{nullptr, ucx_.ucp_worker_destroy};
  int descriptor_ = -1;
};

}  // namespace fanfold::net
