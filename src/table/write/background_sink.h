#pragma once

#include <cstddef>
#include <future>
#include <memory>

#include "base/large_vector.h"
#include "table/write/table_writer.h"

namespace fanfold::table {

// Fills one buffer while another thread passes the last on, so that a file's only encoder does not wait for the disk.
// A failure comes out of a later call.
class BackgroundSink : public ByteSink {
 public:
  BackgroundSink(std::unique_ptr<ByteSink> sink, std::size_t buffer_bytes)
      : sink_(std::move(sink)), buffer_bytes_(buffer_bytes) {}

  void write(std::string_view bytes) override;
  void finish(std::uint64_t total_bytes) override;

 private:
  void wait_for_last();

  std::unique_ptr<ByteSink> sink_;
  std::size_t buffer_bytes_;
  LargeVector<char> filling_;
  LargeVector<char> leaving_;
  std::future<void> last_write_;  // destroyed first, which waits for it
};

}  // namespace fanfold::table
