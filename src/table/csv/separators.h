#pragma once

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace fanfold::table::csv {

// Walks over a text's delimiters and line ends. They are found 64 bytes at a time, so that where one field ends does
// not have to be known before the search for the next can start.
class Separators {
 public:
  Separators(std::string_view content, char delimiter, std::size_t from) : content_(content), delimiter_(delimiter) {
    restart(from);
  }

  // `from` is at most the text's size.
  void restart(std::size_t from) {
    block_ = from;
    marks_ = marks_of_block();
  }

  // The place of the next one. The end of the text counts as the last, and must not be passed.
  std::size_t take() {
    while (marks_ == 0) restart(block_ + kBlock);
    const std::size_t place = block_ + std::countr_zero(marks_);
    marks_ &= marks_ - 1;
    return place;
  }

 private:
  static constexpr std::size_t kBlock = 64;

  [[nodiscard]] std::uint64_t marks_of_block() const {
    if (content_.size() - block_ >= kBlock) [[likely]]
      return marks_at(content_.data() + block_);
    std::array<char, kBlock> padded{};
    padded.fill('\n');
    content_.copy(padded.data(), kBlock, block_);
    return marks_at(padded.data());
  }

  [[nodiscard]] std::uint64_t marks_at(const char* block) const {
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::CappedTag<std::uint8_t, 16> tag;
    std::uint64_t marks = 0;
    HWY_UNROLL(4)
    for (std::size_t at = 0; at < kBlock; at += hn::Lanes(tag)) {
      const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(block + at));
      const auto is = [&](char byte) { return hn::Eq(bytes, hn::Set(tag, static_cast<std::uint8_t>(byte))); };
      marks |= hn::BitsFromMask(tag, hn::Or(is(delimiter_), hn::Or(is('\n'), is('\r')))) << at;
    }
    return marks;
  }

  std::string_view content_;
  char delimiter_;
  std::size_t block_ = 0;
  std::uint64_t marks_ = 0;  // a bit for each separator of the block that has not been taken
};

}  // namespace fanfold::table::csv
