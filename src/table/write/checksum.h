#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace fanfold::table {

// XXH3's 64 bits, of bytes that come in pieces.
class Checksum {
 public:
  Checksum();
  ~Checksum();

  void reset();
  void add(std::string_view bytes);
  // Adds a stretch of a file. False if it cannot all be read.
  [[nodiscard]] bool add_from(int descriptor, std::uint64_t offset, std::uint64_t bytes);
  [[nodiscard]] std::uint64_t value() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fanfold::table
