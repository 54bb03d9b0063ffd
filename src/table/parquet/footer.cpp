#include "table/parquet/footer.h"

#include <parquet/metadata.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "table/parquet/thrift.h"
#include "table/scan/source.h"

namespace fanfold::table {
namespace {

// The numbers of fields in parquet.thrift.
constexpr int kFileRowGroups = 4;
constexpr int kGroupBytes = 2;
constexpr int kGroupRows = 3;

constexpr std::int64_t kTrailerBytes = 8;  // the footer's length, and PAR1
constexpr std::int64_t kMostInGroup = std::int64_t{1} << 40;

std::int64_t footer_length(const ByteReader& file) {
  const Bytes& bytes = file.bytes();
  const std::string trailer = file.read(bytes.size - kTrailerBytes, kTrailerBytes)->ToString();
  if (!trailer.ends_with("PAR1")) {
    fail<InputError>("{}: it does not end like a Parquet file, so it may be cut short or still being written",
                     bytes.failure());
  }
  std::uint32_t length = 0;
  std::memcpy(&length, trailer.data(), sizeof length);
  if (length > bytes.size - kTrailerBytes) fail<InputError>("{}: its footer is longer than the file", bytes.failure());
  return length;
}

ParquetFooter::Stretch read_group(ThriftReader& reader) {
  ParquetFooter::Stretch group{.begin = reader.position(), .groups = 1};
  reader.read_struct([&](int id, ThriftReader::Type type) {
    if (type != ThriftReader::i64 || (id != kGroupRows && id != kGroupBytes)) return false;
    (id == kGroupRows ? group.rows : group.uncompressed_bytes) = reader.read_integer();
    return true;
  });
  if (group.rows < 0 || group.rows > kMostInGroup) reader.malformed();
  group.uncompressed_bytes = std::clamp<std::int64_t>(group.uncompressed_bytes, 0, kMostInGroup);
  group.end = reader.position();
  return group;
}

std::string list_header(std::uint64_t structs) {
  std::string header(1, static_cast<char>(0xf0U | ThriftReader::structure));
  for (; structs >= 0x80; structs >>= 7U) header += static_cast<char>(structs | 0x80U);
  return header + static_cast<char>(structs);
}

}  // namespace

ParquetFooter::ParquetFooter(const ByteReader& file) : end_(file.bytes().size - kTrailerBytes) {
  begin_ = end_ - footer_length(file);
  ThriftReader reader(file, begin_, end_, std::int64_t{1} << 18);
  reader.read_struct([&](int id, ThriftReader::Type type) {
    if (id != kFileRowGroups || type != ThriftReader::list) return false;
    if (groups_end_ != 0) reader.malformed();
    groups_begin_ = reader.position();
    for (std::int64_t left = reader.read_list_of_structs(); left > 0; --left) add_group(read_group(reader));
    groups_end_ = reader.position();
    return true;
  });
  if (groups_end_ == 0) reader.malformed();
}

void ParquetFooter::add_group(const Stretch& group) {
  constexpr std::int64_t kMostFooterBytes = std::int64_t{1} << 17;
  const auto has_room = [&](const Stretch& last) {
    return last.end == group.begin && last.rows < kBatchRows && last.uncompressed_bytes < 4 * kBatchBytes &&
           last.end - last.begin < kMostFooterBytes;
  };
  if (group.rows == 0) return;
  if (stretches_.empty() || !has_room(stretches_.back())) stretches_.push_back({.begin = group.begin});
  Stretch& last = stretches_.back();
  last = {last.begin, group.end, last.groups + 1, last.rows + group.rows,
          last.uncompressed_bytes + group.uncompressed_bytes};
}

std::shared_ptr<parquet::FileMetaData> ParquetFooter::parse(const ByteReader& file, const Stretch& stretch) const {
  const auto part = [&](std::int64_t begin, std::int64_t end) { return file.read(begin, end - begin)->ToString(); };
  const std::string footer = part(begin_, groups_begin_) + list_header(stretch.groups) +
                             part(stretch.begin, stretch.end) + part(groups_end_, end_);
  auto length = static_cast<std::uint32_t>(footer.size());
  return parquet::FileMetaData::Make(footer.data(), &length);
}

}  // namespace fanfold::table
