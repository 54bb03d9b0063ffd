#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/large_vector.h"

// Messages as sequences of plain values and counted texts. All ranks run one build, so values go as they are in memory.
namespace fanfold {

template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

inline std::string_view view_of(const LargeVector<char>& buffer) { return {buffer.data(), buffer.size()}; }

// Throws the JobError that says so.
[[noreturn]] void malformed(int from);

class WireWriter {
 public:
  template <Plain T>
  WireWriter& put(const T& value) {
    return put_raw({reinterpret_cast<const char*>(&value), sizeof value});
  }
  WireWriter& put_text(std::string_view text) { return put<std::uint64_t>(text.size()).put_raw(text); }
  template <Plain T>
  WireWriter& put_array(std::span<const T> values) {
    return put_text({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }
  // With no count in front.
  WireWriter& put_raw(std::string_view bytes);

  [[nodiscard]] std::string_view bytes() const { return view_of(buffer_); }
  [[nodiscard]] LargeVector<char> take() { return std::exchange(buffer_, {}); }

 private:
  LargeVector<char> buffer_;
};

// Checks every length against what is left, and calls a message that falls short malformed. The bytes must outlive it.
class WireReader {
 public:
  WireReader(std::string_view bytes, int from) : left_(bytes), from_(from) {}

  // Not for bool, which has invalid values. An enum's value is the caller's to check.
  template <Plain T>
  T get() {
    static_assert(!std::is_same_v<T, bool>);
    T value{};
    std::memcpy(&value, get_raw(sizeof value).begin(), sizeof value);
    return value;
  }
  std::string_view get_text() { return get_raw(get<std::uint64_t>()); }
  template <Plain T>
  std::vector<T> get_array() {
    const std::string_view bytes = get_text();
    require(bytes.size() % sizeof(T) == 0);
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
  std::string_view get_raw(std::uint64_t bytes);
  std::string_view get_rest() { return get_raw(left_.size()); }

  [[nodiscard]] std::size_t left() const { return left_.size(); }
  void require(bool is_valid) const {
    if (!is_valid) malformed(from_);
  }

 private:
  std::string_view left_;
  int from_;
};

}  // namespace fanfold
