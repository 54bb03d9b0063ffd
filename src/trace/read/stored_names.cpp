#include "trace/read/stored_names.h"

#include <string_view>

#include "base/utf8.h"
#include "fanfold/trace.h"

namespace fanfold::trace {
namespace {

using format::Kind;
using format::Record;

void add_if_whole(const Record& head, std::string_view bytes, StoredNames& names) {
  const std::uint64_t text_size = head.second & 0xffffffff;
  const std::uint64_t unit_size = head.second >> 32;
  if (bytes.size() < text_size + unit_size) return;
  std::string text = valid_text(bytes.substr(0, text_size));
  if ((head.first & format::kRoleFlag) != 0) {
    names.roles.emplace(head.id(), std::move(text));
    return;
  }
  names.events.emplace(head.id(),
                       EventName{std::move(text), valid_text(bytes.substr(text_size, unit_size)),
                                 (head.first & FANFOLD_TRACE_WAITING) != 0, (head.first & FANFOLD_TRACE_MATCHED) != 0});
}

void add_names(StoredFile& file, const StoredChunk& chunk, StoredNames& names) {
  const Record* head = nullptr;
  std::string bytes;
  for (std::size_t place = 1; place < chunk.records.size(); ++place) {
    const Record& record = chunk.records[place];
    if (!format::is_sound(record, format::salt(chunk.ticket), place)) {
      file.count_damaged_record();
      head = nullptr;
    } else if (record.kind() == Kind::name) {
      head = &record;
      bytes.clear();
    } else {
      bytes.append(reinterpret_cast<const char*>(&record), format::kTextBytes);
    }
    if (head != nullptr) add_if_whole(*head, bytes, names);
  }
}

}  // namespace

StoredNames read_names(StoredFile& file) {
  StoredNames names;
  StoredChunk chunk;
  for (std::uint64_t index = 0, count = file.chunks_now(); index < count; ++index) {
    if (file.read(index, Kind::name_chunk, chunk)) add_names(file, chunk, names);
  }
  return names;
}

}  // namespace fanfold::trace
