#pragma once

#include <atomic>
#include <memory>
#include <set>

#include "fanfold/gang.h"
#include "net/rendezvous/secret.h"
#include "net/rendezvous/socket.h"

namespace fanfold::net {

// The rank with which a process applies to an elastic job that is running. It is given a fresh one.
inline constexpr Rank kNewcomer = -1;

// Who is in a job. Rank 0 keeps the registry, and every other rank a connection to it, over which it hears of each
// arrival and loss. One thread at a time may call it.
class Membership {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void joined(Rank rank, std::string_view address) = 0;
    virtual void lost(Rank rank, const std::string& cause) = 0;
    // Rank 0 of an elastic job has left of its own accord.
    virtual void ended() = 0;
  };
  struct Place {
    Rank rank;
    int ranks;  // that founded the job
  };

  virtual ~Membership() = default;

  // Returns once all ranks have joined. Throws InputError if this one is refused, and JobError if some stay away.
  virtual Place assemble() = 0;
  // Known to the job's ranks alone.
  [[nodiscard]] virtual Token token() const = 0;
  // Waits for news, until the deadline or until the descriptor `doorbell` is readable, and passes it on.
  virtual void follow(Deadline deadline, int doorbell) = 0;
  // On rank 0: tells all, and the rank itself too, that one is lost although it is still connected here.
  virtual void expel(Rank /*rank*/, const std::string& /*cause*/) {}
  // Rank 0 waits for the others to leave, and they for it.
  virtual void leave(const std::string& cause, Deadline deadline) = 0;
};

// `address` is what the others will be told of this rank. Newcomers are refused while `takes_newcomers` is false.
std::unique_ptr<Membership> open_registry(const GangOptions& options, std::string address, Descriptor listener,
                                          Membership::Listener& news,
                                          const std::atomic<bool>* takes_newcomers = nullptr);
// It calls rank 0 itself, unless it is given a socket that is `connected` already.
std::unique_ptr<Membership> apply_to_registry(const GangOptions& options, std::string build, std::string address,
                                              Membership::Listener& news, Descriptor connected = {});

// What a rank and the registry say to each other, in this order. Each proves that it has the secret by a keyed hash of
// both nonces, and says nothing of the job until the other has.
enum class Step : std::uint32_t {
  none,
  challenge = 0x31646666,  // from the registry: a nonce. It spells "ffd1", which another service is unlikely to say
  response,                // a nonce, and the proof
  welcome,                 // the registry's proof, and the nonce from which the job's token is made
  application,             // the build, the rank, the number of ranks, and the address
  joined,                  // a rank and its address
  assembled,               // the rank of the one who is told, and the number of founders
  lost,                    // a rank and the cause
  refused,                 // why this rank may not join
  leaving,                 // from either side, with the cause if it is trouble
  ended,                   // from the registry of an elastic job
};

inline constexpr std::string_view kRankProof = "rank";
inline constexpr std::string_view kRegistryProof = "registry";
inline constexpr std::string_view kJobToken = "job";
// How often a wait for the others calls GangOptions::while_waiting.
inline constexpr std::chrono::milliseconds kSetupTick{100};

Deadline deadline_after(double seconds);
// "ranks 1, 4-7 did not join within 60 s (--setup-timeout)"
std::string describe_absence(const GangOptions& options, const std::set<Rank>& present);

}  // namespace fanfold::net
