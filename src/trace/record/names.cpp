#include "trace/record/names.h"

#include <array>
#include <utility>

#include "trace/record/system.h"

namespace fanfold::trace {
namespace {

constexpr std::size_t kMostNames = 65535;
constexpr std::size_t kMostTextBytes = 1000;
constexpr std::size_t kMostUnitBytes = 100;

// A text that is too long ends in its hash, so that two of them stay apart.
std::string bounded(std::string_view text) {
  if (text.size() <= kMostTextBytes) return std::string(text);
  const std::string mark = "..." + std::to_string(format::hash(text));
  return std::string(shortened(text, kMostTextBytes - mark.size())) + mark;
}

}  // namespace

std::uint32_t Names::define(std::string_view text, unsigned flags, std::string_view unit) {
  auto& ids = (flags & format::kRoleFlag) != 0 ? role_ids_ : event_ids_;
  std::string key = bounded(text);
  if (const auto known = ids.find(key); known != ids.end()) return known->second;
  if (definitions_.size() == kMostNames) {
    if (file_ != nullptr && !std::exchange(has_warned_, true)) warn({"names beyond the first 65535 are left unnamed"});
    return kUnnamed;
  }
  definitions_.push_back({key, std::string(shortened(unit, kMostUnitBytes)), flags});
  const auto id = static_cast<std::uint32_t>(definitions_.size());
  ids.emplace(std::move(key), id);
  if (file_ != nullptr) write(id);
  return id;
}

void Names::write_to(TraceFile* file) {
  file_ = file;
  cursor_ = {};
  if (file == nullptr) return;
  // Even with no names yet, they get the first chunk: it is the last to be lost if the file is cut short.
  cursor_.advance(*file, format::Kind::name_chunk, 0);
  for (std::uint32_t id = 1; id <= definitions_.size(); ++id) write(id);
}

void Names::write(std::uint32_t id) {
  const Definition& name = definitions_[id - 1];
  const std::string bytes = name.text + name.unit;
  const std::size_t records = 1 + (bytes.size() + format::kTextBytes - 1) / format::kTextBytes;
  if (cursor_.room() < records && !cursor_.advance(*file_, format::Kind::name_chunk, 0)) return;
  const std::uint64_t salt = format::salt(cursor_.chunk.ticket);
  cursor_.append(format::Kind::name, id, name.flags, name.unit.size() << 32 | name.text.size(), salt);
  for (std::size_t done = 0; done < bytes.size(); done += format::kTextBytes) {
    std::array<std::uint64_t, 2> words{};
    bytes.copy(reinterpret_cast<char*>(words.data()), format::kTextBytes, done);
    cursor_.append(format::Kind::text, id, words[0], words[1], salt);
  }
}

}  // namespace fanfold::trace
