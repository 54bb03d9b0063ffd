#include "table/write/checksum.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

namespace fanfold::table {

struct Checksum::State {
  XXH3_state_t hash;
};

Checksum::Checksum() : state_(std::make_unique<State>()) { reset(); }

Checksum::~Checksum() = default;

void Checksum::reset() { XXH3_64bits_reset(&state_->hash); }

void Checksum::add(std::string_view bytes) { XXH3_64bits_update(&state_->hash, bytes.data(), bytes.size()); }

bool Checksum::add_from(int descriptor, std::uint64_t offset, std::uint64_t bytes) {
  constexpr std::uint64_t kBlockBytes = std::uint64_t{256} << 10;
  std::vector<char> block(std::min(bytes, kBlockBytes));
  while (bytes > 0) {
    const ssize_t count = pread(descriptor, block.data(), std::min(bytes, kBlockBytes), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    add({block.data(), static_cast<std::size_t>(count)});
    offset += count;
    bytes -= count;
  }
  return true;
}

std::uint64_t Checksum::value() const { return XXH3_64bits_digest(&state_->hash); }

}  // namespace fanfold::table
