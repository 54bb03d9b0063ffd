#include "base/utf8.h"

#include "base/error.h"

namespace fanfold {

std::string valid_text(std::string_view bytes) {
  std::string valid;
  for (std::size_t good = 0; good < bytes.size();) {
    if (const std::size_t length = character_length(bytes.substr(good)); length > 0) {
      good += length;
      continue;
    }
    valid += text("{}\\x{:02x}", bytes.substr(0, good), static_cast<unsigned char>(bytes[good]));
    bytes.remove_prefix(good + 1);
    good = 0;
  }
  valid += bytes;
  return valid;
}

}  // namespace fanfold
