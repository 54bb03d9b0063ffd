#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/function_ref.h"
#include "net/transport.h"

namespace fanfold::jit {

// Lets the ranks of a job compile each kernel once. Rank 0 gives the work to the first rank that asks, and passes its
// object code on to the rest. Sharing only ever saves time: a rank that gets no answer compiles for itself.
// Every rank makes one, and any thread may use it.
class KernelSharing {
 public:
  explicit KernelSharing(net::Transport& transport, std::chrono::milliseconds patience = std::chrono::seconds(30));
  ~KernelSharing();

  // The object code, from `compile` or from another rank. `name` stands for all that the code depends on, the CPU's
  // type too, and a rank asks for it on one thread at a time.
  std::string object_for(const std::string& name, FunctionRef<std::string()> compile);

 private:
  enum class Kind : std::uint8_t { claim, grant, object, release, answer, closed };
  // What rank 0 knows of a kernel. The first of the claimants is compiling it.
  struct Entry {
    std::vector<net::Rank> claimants;
    std::string object;
  };

  void tell(net::Rank to, Kind kind, std::string_view name = {}, std::string_view object = {});
  // Empty if this rank is to compile it.
  std::string claim(const std::string& name);
  void serve();
  // False once there is nothing more to serve.
  bool handle(const net::Event& event);
  void arbitrate(net::Rank from, Kind kind, const std::string& name, std::string_view object);
  void withdraw(net::Rank rank, const std::string& name, Entry& entry);

  net::Transport& transport_;
  std::chrono::milliseconds patience_;
  std::map<std::string, Entry> entries_;  // the server thread's

  std::mutex mutex_;  // guards what follows
  std::condition_variable answered_;
  std::map<std::string, std::string> answers_;
  bool is_closed_ = false;

  std::thread server_;
};

}  // namespace fanfold::jit
