#include "table/write/background_sink.h"

#include <algorithm>

namespace fanfold::table {

void BackgroundSink::wait_for_last() {
  if (last_write_.valid()) last_write_.get();
}

void BackgroundSink::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t held = filling_.size();
    const std::string_view piece = bytes.substr(0, buffer_bytes_ - held);
    bytes.remove_prefix(piece.size());
    if (held > 0) filling_.reserve(buffer_bytes_);
    filling_.resize(held + piece.size());
    std::ranges::copy(piece, filling_.data() + held);
    if (filling_.size() < buffer_bytes_) return;

    wait_for_last();
    filling_.swap(leaving_);
    filling_.clear();
    // Where no thread can be started, it runs when it is waited for.
    last_write_ = std::async(std::launch::async | std::launch::deferred,
                             [this] { sink_->write({leaving_.data(), leaving_.size()}); });
  }
}

void BackgroundSink::finish(std::uint64_t total_bytes) {
  wait_for_last();
  sink_->write({filling_.data(), filling_.size()});
  sink_->finish(total_bytes);
}

}  // namespace fanfold::table
