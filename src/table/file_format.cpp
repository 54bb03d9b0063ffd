#include "table/file_format.h"

#include <array>
#include <cctype>
#include <string>
#include <utility>

namespace fanfold::table {
namespace {

constexpr std::array<std::pair<std::string_view, Compression>, 3> kCompressions{
    {{".gz", Compression::gzip}, {".zst", Compression::zstd}, {".zstd", Compression::zstd}}};

constexpr std::array<std::pair<std::string_view, Format>, 10> kFormats{{{".parquet", Format::parquet},
                                                                        {".parq", Format::parquet},
                                                                        {".pq", Format::parquet},
                                                                        {".arrow", Format::arrow_file},
                                                                        {".feather", Format::arrow_file},
                                                                        {".ipc", Format::arrow_file},
                                                                        {".arrows", Format::arrow_stream},
                                                                        {".csv", Format::csv},
                                                                        {".tsv", Format::tsv},
                                                                        {".tab", Format::tsv}}};

}  // namespace

FileKind FileKind::of(std::string_view name) {
  std::string lower;
  for (const unsigned char letter : name) lower += static_cast<char>(std::tolower(letter));
  FileKind kind;
  for (const auto& [ending, compression] : kCompressions) {
    if (!lower.ends_with(ending)) continue;
    kind.compression = compression;
    lower.resize(lower.size() - ending.size());
    break;
  }
  for (const auto& [ending, format] : kFormats) {
    if (lower.ends_with(ending)) kind.format = format;
  }
  return kind;
}

}  // namespace fanfold::table
