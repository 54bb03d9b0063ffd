#include "trace/report/text_writer.h"

#include <fmt/format.h>

namespace fanfold::trace {

void TextWriter::flush() {
  sink_(buffer_);
  buffer_.clear();
}

void TextWriter::add(std::int64_t number) {
  const fmt::format_int digits(number);
  buffer_.append(digits.data(), digits.size());
}

void TextWriter::add_decimal(std::int64_t number, std::size_t decimals) {
  const fmt::format_int formatted(number);
  std::string_view digits(formatted.data(), formatted.size());
  if (number < 0) {
    buffer_ += '-';
    digits.remove_prefix(1);
  }
  if (digits.size() > decimals) {
    buffer_.append(digits.substr(0, digits.size() - decimals))
        .append(1, '.')
        .append(digits.substr(digits.size() - decimals));
  } else {
    buffer_.append("0.").append(decimals - digits.size(), '0').append(digits);
  }
}

}  // namespace fanfold::trace
