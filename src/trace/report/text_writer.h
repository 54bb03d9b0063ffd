#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "trace/read/trace.h"

namespace fanfold::trace {

// Takes an output a piece at a time.
using Sink = FunctionRef<void(std::string_view bytes)>;

// Times are written exactly, with six and three decimals.
struct InMilliseconds {
  Nanoseconds time;
};
struct InMicroseconds {
  Nanoseconds time;
};

// Gathers millions of small pieces of text into large ones.
class TextWriter {
 public:
  explicit TextWriter(Sink sink) : sink_(sink) {}

  template <class... Pieces>
  void write(const Pieces&... pieces) {
    (add(pieces), ...);
    if (buffer_.size() >= kFlushBytes) flush();
  }
  // The last call.
  void flush();

 private:
  static constexpr std::size_t kFlushBytes = std::size_t{1} << 20;

  void add(std::string_view text) { buffer_ += text; }
  void add(std::same_as<char> auto character) { buffer_ += character; }
  void add(std::int64_t number);
  void add(InMilliseconds time) { add_decimal(time.time, 6); }
  void add(InMicroseconds time) { add_decimal(time.time, 3); }
  void add_decimal(std::int64_t number, std::size_t decimals);

  Sink sink_;
  std::string buffer_;
};

}  // namespace fanfold::trace
