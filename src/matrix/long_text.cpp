#include "matrix/long_text.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/room.h"

namespace fanfold {
namespace {

constexpr std::size_t kLongestString = 1024 * kMiB;

}  // namespace

void require_text_length(double bytes) {
  if (bytes > kLongestString)
    fail<JobError>("this string would be longer than {}; `write` saves a large matrix", size_text(kLongestString));
  require_size(bytes, [] { return std::string("a string"); });
}

void append_text(std::string& to, std::string_view more) {
  const std::size_t bytes = to.size() + more.size();
  // A string that grows by a cell at a time is checked once a mebibyte.
  if ((bytes - 1) / kMiB != (to.size() - 1) / kMiB) require_text_length(static_cast<double>(bytes));
  if (bytes > to.capacity()) require_room(bytes);
  to += more;
}

}  // namespace fanfold
