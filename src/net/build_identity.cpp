#include "net/build_identity.h"

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/error.h"

namespace fanfold::net {
namespace {

std::string_view build_id_among(std::string_view notes) {
  const auto padded = [](std::size_t bytes) { return (bytes + 3) / 4 * 4; };
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    Elf64_Nhdr note{};
    std::memcpy(&note, notes.data(), sizeof note);
    notes.remove_prefix(std::min(sizeof note + padded(note.n_namesz), notes.size()));
    if (note.n_type == NT_GNU_BUILD_ID) return notes.substr(0, note.n_descsz);
    notes.remove_prefix(std::min(padded(note.n_descsz), notes.size()));
  }
  return {};
}

// Looks in the program or library that holds this function.
int find_own_build_id(dl_phdr_info* object, std::size_t /*size*/, void* found) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto here = reinterpret_cast<std::uintptr_t>(&find_own_build_id) - object->dlpi_addr;
  const auto holds_this = [&](const Elf64_Phdr& segment) { return here - segment.p_vaddr < segment.p_memsz; };
  if (std::ranges::none_of(segments, holds_this)) return 0;
  auto& id = *static_cast<std::string_view*>(found);
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_NOTE || !id.empty()) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    id = build_id_among({reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr), segment.p_memsz});
  }
  return 1;
}

}  // namespace

std::string version_identity() { return FANFOLD_VERSION; }

std::string build_identity() {
  std::string_view id;
  dl_iterate_phdr(find_own_build_id, &id);
  std::string digits;
  for (const unsigned char byte : id.substr(0, 6)) digits += text("{:02x}", byte);
  return text("{} (build {})", FANFOLD_VERSION, digits);
}

}  // namespace fanfold::net
