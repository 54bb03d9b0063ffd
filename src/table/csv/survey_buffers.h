#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace fanfold::table::csv {

// The buffers that surveys read pieces into. Files are surveyed side by side, so they share a limit. Buffers are
// reused, as the allocator would keep several freed ones for every thread.
class SurveyBuffers {
 public:
  // The same for all who hold it at once.
  static std::shared_ptr<SurveyBuffers> shared() {
    static std::mutex mutex;
    static std::weak_ptr<SurveyBuffers> current;
    const std::scoped_lock lock(mutex);
    std::shared_ptr<SurveyBuffers> buffers = current.lock();
    if (!buffers) current = buffers = std::make_shared<SurveyBuffers>();
    return buffers;
  }

  // Waits until fewer than `most` are on loan. The borrower must not wait for other threads.
  class Loan {
   public:
    Loan(SurveyBuffers& owner, int most) : owner_(owner) {
      std::unique_lock lock(owner.mutex_);
      owner.returned_.wait(lock, [&] { return owner.lent_ < most; });
      ++owner.lent_;
      if (owner.idle_.empty()) return;
      buffer_ = std::move(owner.idle_.back());
      owner.idle_.pop_back();
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::scoped_lock lock(owner_.mutex_);
      owner_.idle_.push_back(std::move(buffer_));
      --owner_.lent_;
      owner_.returned_.notify_all();
    }

    std::span<char> room_for(std::size_t bytes) {
      // Pieces differ by a row or so, which should not cost a new buffer.
      if (buffer_.size() < bytes) buffer_ = std::vector<char>(bytes + (bytes / 32));
      return std::span(buffer_).first(bytes);
    }

   private:
    SurveyBuffers& owner_;
    std::vector<char> buffer_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  int lent_ = 0;
  std::vector<std::vector<char>> idle_;
};

}  // namespace fanfold::table::csv
