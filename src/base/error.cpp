#include "base/error.h"

#include <fmt/format.h>

namespace fanfold {

std::string format_text(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

void bug(std::string_view what, std::source_location where) {
  const std::string_view path = where.file_name();
  fail<InternalError>("{} ({}:{}); this is a bug in fanfold", what, path.substr(path.rfind('/') + 1), where.line());
}

}  // namespace fanfold
