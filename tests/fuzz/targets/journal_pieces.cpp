#include "targets/journal_pieces.h"

#include <cstdint>

#include "table/write/checksum.h"
#include "targets/target.h"

namespace fanfold::fuzz {
namespace {

constexpr std::string_view kMagic = "fanfold journal\n";
constexpr std::uint64_t kVersion = 1;

struct Heading {
  std::uint32_t kind;
  std::int32_t partition;
  std::uint64_t bytes;
};

}  // namespace

std::string journal_of(std::span<const std::string_view> pieces) {
  std::string journal = std::string(kMagic) + bytes_of(kVersion);
  for (std::string_view piece : pieces) {
    const Heading heading{take<std::uint8_t>(piece), take<std::int8_t>(piece), piece.size()};
    table::Checksum checksum;
    checksum.add(bytes_of(heading));
    checksum.add(piece);
    if (heading.kind != UINT8_MAX) journal += bytes_of(heading) + bytes_of(checksum.value());
    journal += piece;
  }
  return journal;
}

std::string pieces_of_journal(std::string_view journal) {
  std::vector<std::string> pieces;
  for (journal.remove_prefix(kMagic.size() + sizeof kVersion); !journal.empty();) {
    const auto heading = take<Heading>(journal);
    take<std::uint64_t>(journal);
    pieces.push_back({static_cast<char>(heading.kind), static_cast<char>(heading.partition)});
    pieces.back() += journal.substr(0, heading.bytes);
    journal.remove_prefix(heading.bytes);
  }
  return joined(pieces);
}

}  // namespace fanfold::fuzz
