#pragma once

#include <map>
#include <memory>
#include <string>

#include "net/link.h"
#include "net/rendezvous/secret.h"
#include "net/ucx/library.h"

namespace fanfold::net {

// Active messages between UCX workers. Peers may be added and dropped at any time, and get an endpoint when they are
// first sent something.
class UcxLink : public Link {
 public:
  // `network` is as in GangOptions. Throws JobError.
  explicit UcxLink(const std::string& network);
  ~UcxLink() override;

  [[nodiscard]] std::string address() const;
  // Messages carry both. Those that arrive without the token are ignored.
  void identify(Rank own, const Token& token);
  void add_peer(Rank rank, std::string_view address);
  void drop_peer(Rank rank, const std::string& cause);

  void send(Rank to, Channel channel, Buffer message) override;
  bool progress() override;
  std::optional<int> arm() override;

 private:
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
  };
  struct Sending;
  struct Fetching;

  void connect(Peer& peer);
  void close(Peer& peer);
  void finish(Sending& sending, ucs_status_t status);
  void finish(const Fetching& fetching, ucs_status_t status);
  ucs_status_t on_message(std::string_view header_bytes, void* data, std::size_t bytes, bool must_fetch);
  void fetch(Arrival& arrival, void* descriptor);

  const Ucx& ucx_ = ucx();
  Rank own_ = 0;
  Token token_{};
  std::map<Rank, Peer> peers_;
  std::vector<Peer*> to_close_;  // since a callback may not
  std::unique_ptr<ucp_context, void (*)(ucp_context_h)> context_{nullptr, ucx_.ucp_cleanup};
  std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)> worker_{nullptr, ucx_.ucp_worker_destroy};
  int descriptor_ = -1;
};

}  // namespace fanfold::net
