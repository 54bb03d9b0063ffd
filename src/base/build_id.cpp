#include "base/build_id.h"

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/error.h"

namespace fanfold {
namespace {

using Segment = ElfW(Phdr);

std::string id_among_notes(std::span<const unsigned char> notes, std::size_t alignment) {
  const auto padded = [=](std::size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; };
  ElfW(Nhdr) note{};
  while (notes.size() >= sizeof note) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t start = padded(sizeof note + note.n_namesz);
    if (start + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
        std::memcmp(notes.data() + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
      std::string id;
      for (const unsigned char byte : notes.subspan(start, note.n_descsz)) id += text("{:02x}", byte);
      return id;
    }
    notes = notes.subspan(std::min(notes.size(), padded(start + note.n_descsz)));
  }
  return "";
}

// Returns 1, which ends the search, once `object` is the one that holds this function.
int read_if_ours(dl_phdr_info* object, std::size_t /*size*/, void* result) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const std::uintptr_t here = reinterpret_cast<std::uintptr_t>(&read_if_ours) - object->dlpi_addr;
  const auto holds_this = [=](const Segment& segment) {
    return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_this)) return 0;
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    const auto* notes = reinterpret_cast<const unsigned char*>(object->dlpi_addr + segment.p_vaddr);
    *static_cast<std::string*>(result) +=
        id_among_notes({notes, segment.p_memsz}, std::max<std::size_t>(4, segment.p_align));
  }
  return 1;
}

}  // namespace

std::string build_id() {
  std::string id;
  dl_iterate_phdr(read_if_ours, &id);
  return id;
}

}  // namespace fanfold
