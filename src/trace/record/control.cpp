// Only in libfanfold_trace.
#include "trace/record/control.h"

#include <array>
#include <exception>
#include <string_view>

#include "trace/record/recording.h"

namespace fanfold::trace {
namespace {

const char* start_plainly(const PlainSettings& plain) noexcept {
  try {
    Settings settings{.folder = plain.folder,
                      .role = plain.role,
                      .rank = plain.rank,
                      .sync_seconds = plain.sync_seconds,
                      .most_bytes = plain.most_bytes};
    if (plain.zero != nullptr) settings.zero = *plain.zero;
    if (plain.save_at != nullptr) settings.save_at = *plain.save_at;
    start(settings);
    return nullptr;
  } catch (const std::exception& error) {
    constinit thread_local std::array<char, 512> cause{};
    cause[std::string_view(error.what()).copy(cause.data(), cause.size() - 1)] = '\0';
    return cause.data();
  }
}

constexpr Control kControl{start_plainly, stop, rename, set_clock_offset};

}  // namespace
}  // namespace fanfold::trace

const fanfold::trace::Control* fanfold_trace_control() { return &fanfold::trace::kControl; }
