#pragma once

#include <arrow/memory_pool.h>

#include <cstdint>

namespace fanfold::table {

// Memory for the pages of some row groups. The library takes what a page's header asks for, up to 2 GiB, before it
// finds that the page is not there.
class PagePool final : public arrow::ProxyMemoryPool {
 public:
  // `known_bytes` is all that the file holds, and says that it unpacks to. Some writers understate that.
  explicit PagePool(std::int64_t known_bytes)
      : ProxyMemoryPool(arrow::default_memory_pool()), most_(known_bytes + (std::int64_t{256} << 20)) {}

  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
    return size > most_ ? too_large() : ProxyMemoryPool::Allocate(size, alignment, out);
  }
  arrow::Status Reallocate(std::int64_t old_size, std::int64_t size, std::int64_t alignment,
                           std::uint8_t** block) override {
    return size > most_ ? too_large() : ProxyMemoryPool::Reallocate(old_size, size, alignment, block);
  }

 private:
  static arrow::Status too_large() { return arrow::Status::IOError("a page claims to be larger than its row group"); }

  std::int64_t most_;
};

}  // namespace fanfold::table
