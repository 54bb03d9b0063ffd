#include "base/wire.h"

#include "base/error.h"

namespace fanfold {

void malformed(int from) { fail<JobError>("rank {} sent a malformed message", from); }

WireWriter& WireWriter::put_raw(std::string_view bytes) {
  if (bytes.empty()) return *this;
  buffer_.resize(buffer_.size() + bytes.size());
  std::memcpy(buffer_.data() + buffer_.size() - bytes.size(), bytes.data(), bytes.size());
  return *this;
}

std::string_view WireReader::get_raw(std::uint64_t bytes) {
  require(bytes <= left_.size());
  const std::string_view taken = left_.substr(0, bytes);
  left_.remove_prefix(bytes);
  return taken;
}

}  // namespace fanfold
