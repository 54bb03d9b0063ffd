#include "net/mpi/mpi_transport.h"

#include <array>
#include <future>
#include <list>

#include "net/mpi/library.h"

namespace fanfold::net {
namespace {

using Clock = Deadline::clock;
using namespace std::chrono_literals;

std::string cause_of(int error) {
  std::array<char, MPI_MAX_ERROR_STRING> words{};
  int length = 0;
  mpi().MPI_Error_string(error, words.data(), &length);
  return text("its link failed ({})", words.data());
}

// A message's tag is its channel. MPI matches a sender's messages in order, which gives them their numbers.
class MpiLink final : public Link {
 public:
  MpiLink(MPI_Comm ranks, Rank own, int count) : ranks_(ranks), own_(own), matched_(count) {}

  void send(Rank to, Channel channel, Buffer message) override {
    Transfer& sending = transfers_.emplace_back(to, nullptr, std::move(message));
    begin_send();
    check_started(mpi_.MPI_Isend(sending.sent.data(), static_cast<int>(sending.sent.size()), mpi_.byte, to,
                                 static_cast<int>(channel), ranks_, &sending.request));
  }

  bool progress() override {
    const bool matched = match();
    return transfers_.remove_if([&](Transfer& transfer) { return finish(transfer); }) > 0 || matched;
  }

  std::optional<int> arm() override { return std::nullopt; }

 private:
  struct Transfer {
    Rank peer;
    Arrival* arrival;  // or null for one that is sent
    Buffer sent;
    MPI_Request request = nullptr;
  };

  bool match() {
    int found = 0;
    MPI_Message message = nullptr;
    MPI_Status status{};
    // The first probe may only have made the library fetch what the second then finds.
    for (int probe = 0; probe < 2 && found == 0; ++probe) {
      if (mpi_.MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, ranks_, &found, &message, &status) != MPI_SUCCESS) return false;
    }
    if (found == 0) return false;
    const Rank from = status.MPI_SOURCE;
    int bytes = 0;
    mpi_.MPI_Get_count(&status, mpi_.byte, &bytes);
    try {
      Arrival& arrival = begin_arrival(from, matched_.at(from)++, status.MPI_TAG, bytes);
      Transfer& receiving = transfers_.emplace_back(from, &arrival);
      check_started(mpi_.MPI_Imrecv(arrival.message.data(), bytes, mpi_.byte, &message, &receiving.request));
    } catch (const std::exception& error) {
      mailbox().report_loss(from, text("rank {} could not take its message: {}", own_, error.what()));
    }
    return true;
  }

  // Small transfers end at once, and then need no thread to be woken.
  void check_started(int error) {
    if (finish(transfers_.back(), error)) transfers_.pop_back();
  }

  bool finish(Transfer& transfer, int error = MPI_SUCCESS) {
    int is_done = 0;
    if (error == MPI_SUCCESS) error = mpi_.MPI_Test(&transfer.request, &is_done, MPI_STATUS_IGNORE);
    if (error == MPI_SUCCESS && is_done == 0) return false;
    if (transfer.arrival == nullptr) {
      if (error != MPI_SUCCESS) mailbox().report_loss(transfer.peer, cause_of(error));
      end_send(std::move(transfer.sent));
    } else if (error == MPI_SUCCESS) {
      end_arrival(*transfer.arrival);
    } else {
      abandon_arrival(*transfer.arrival, cause_of(error));
    }
    return true;
  }

  const Mpi& mpi_ = mpi();
  MPI_Comm ranks_;
  Rank own_;
  std::vector<std::uint64_t> matched_;  // by sender
  std::list<Transfer> transfers_;
};

// MPI's own waits have no limit, and cannot be broken off.
void with_deadline(const GangOptions& options, FunctionRef<void()> step) {
  std::future<void> watchdog;
  std::promise<void> done;
  if (options.when_stuck) {
    watchdog = std::async(std::launch::async, [&options, ended = done.get_future()] {
      if (ended.wait_for(std::chrono::duration<double>(options.setup_timeout)) == std::future_status::ready) return;
      options.when_stuck(std::make_exception_ptr(
          JobError(text("not all ranks started MPI within {} s (--setup-timeout)", options.setup_timeout))));
    });
  }
  step();
}

class MpiTransport final : public DrivenTransport {
 public:
  explicit MpiTransport(const GangOptions& options) : patience_(options.rank_timeout) {
    Rank own = 0;
    int count = 0;
    with_deadline(options, [&] {
      start_library();
      mpi_.MPI_Comm_rank(mpi_.world, &own);
      mpi_.MPI_Comm_size(mpi_.world, &count);
      require_world(options, count);
      mpi_.MPI_Comm_dup(mpi_.world, &ranks_);
    });
    mpi_.MPI_Comm_set_errhandler(ranks_, mpi_.return_errors);
    link_ = std::make_unique<MpiLink>(ranks_, own, count);
    start_driving(*link_, own, count);
  }

  ~MpiTransport() override {
    stop_driving();
    // MPI may yet use the buffers of transfers that never ended.
    if (link_->has_messages_under_way()) std::ignore = link_.release();
  }

  void leave(const Parting& parting) override {
    // The launcher ends all ranks as soon as one exits without ending MPI, so rank 0 must have had its say by then.
    if (!parting.is_orderly) std::this_thread::sleep_for(rank() == 0 ? 100ms : 1000ms);
    stop_driving();
    if (!parting.is_orderly || !meet_others()) return;
    mpi_.MPI_Comm_free(&ranks_);
    if (!owns_library_) return;
    hurry_launcher_connection();
    mpi_.MPI_Finalize();
  }

 private:
  void start_library() {
    int was_started = 0;
    int was_ended = 0;
    int threads = 0;
    mpi_.MPI_Initialized(&was_started);
    mpi_.MPI_Finalized(&was_ended);
    if (was_ended != 0) fail<InputError>("MPI has been ended, and cannot be started again in this process");
    owns_library_ = was_started == 0;
    if (owns_library_ && mpi_.MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threads) != MPI_SUCCESS) {
      fail<JobError>("cannot start MPI");
    }
    mpi_.MPI_Query_thread(&threads);
    if (threads < (owns_library_ ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE)) {
      fail<InputError>("MPI was started without support for threads; ask for MPI_THREAD_MULTIPLE");
    }
  }

  void require_world(const GangOptions& options, int count) const {
    if (options.ranks == 0 || options.ranks == count) return;
    if (owns_library_) mpi_.MPI_Finalize();
    fail<InputError>(
        "the launcher started {} ranks, but MPI's world has {}, so they would not work together; use Open MPI's "
        "mpirun, srun --mpi=pmix, or --transport ucx",
        options.ranks, count);
  }

  // Ending MPI would wait for ever for a rank that hangs.
  bool meet_others() {
    constexpr auto kPause = 200us;
    MPI_Request barrier = nullptr;
    int have_met = 0;
    for (auto waited = 0us; have_met == 0 && waited < patience_; waited += kPause) {
      while (link_->progress()) {
      }
      if (barrier == nullptr && !link_->has_messages_under_way()) mpi_.MPI_Ibarrier(ranks_, &barrier);
      if (barrier != nullptr) mpi_.MPI_Test(&barrier, &have_met, MPI_STATUS_IGNORE);
      if (have_met == 0) std::this_thread::sleep_for(kPause);
    }
    return have_met != 0;
  }

  const Mpi& mpi_ = mpi();
  std::chrono::duration<double> patience_;
  bool owns_library_ = false;
  MPI_Comm ranks_ = nullptr;
  std::unique_ptr<MpiLink> link_;
};

}  // namespace

std::unique_ptr<DrivenTransport> connect_over_mpi(const GangOptions& options) {
  return std::make_unique<MpiTransport>(options);
}

}  // namespace fanfold::net
