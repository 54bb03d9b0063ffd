#include "table/write/output_format.h"

#include <arrow/util/compression.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "table/status.h"

namespace fanfold::table {
namespace {

using CodecType = arrow::Compression::type;
using Target = OutputFormat::Target;

constexpr std::string_view kFormatNames = "parquet, arrow, arrows, csv or tsv, the last two also with .gz or .zst";

struct CodecName {
  std::string_view name;
  CodecType type;
  int level = arrow::util::kUseDefaultCompressionLevel;
  int highest_level = 0;  // 0 if it has no levels
};

// Arrow's own levels for gzip and brotli take several times as long, to save a few percent.
constexpr std::array<CodecName, 6> kCodecs{{{"none", CodecType::UNCOMPRESSED},
                                            {"snappy", CodecType::SNAPPY},
                                            {"gzip", CodecType::GZIP, 4, 9},
                                            {"zstd", CodecType::ZSTD, 1, 22},
                                            {"lz4", CodecType::LZ4},
                                            {"brotli", CodecType::BROTLI, 4, 11}}};

Codec parse_codec(std::string_view asked) {
  const std::string_view name = asked.substr(0, asked.find(':'));
  const auto* known = std::ranges::find(kCodecs, name, &CodecName::name);
  if (known == kCodecs.end()) {
    fail<InputError>("--compression `{}` is none of none, snappy, gzip, zstd, lz4 or brotli", asked);
  }
  Codec codec{known->type, known->level};
  if (name == asked) return codec;
  if (known->highest_level == 0) fail<InputError>("--compression `{}`: {} has no levels", asked, name);
  const auto [end, error] = std::from_chars(asked.begin() + name.size() + 1, asked.end(), codec.level);
  if (error != std::errc() || end != asked.end() || codec.level < 1 || codec.level > known->highest_level) {
    fail<InputError>("--compression `{}`: the levels of {} are 1 to {}", asked, name, known->highest_level);
  }
  return codec;
}

FileKind choose_kind(const std::string& path, Target target, const std::string& asked) {
  const FileKind named = FileKind::of(target == Target::folder ? "" : path);
  FileKind kind = asked.empty() ? named : FileKind::of("." + asked);
  if (!asked.empty() && (!kind.format || asked.find('/') != std::string::npos)) {
    fail<InputError>("--format `{}` is none of {}", asked, kFormatNames);
  }
  if (!kind.format && target == Target::file) {
    fail<InputError>(
        "cannot tell a format from the name `{}`: end it with {}; end it with / for a folder; or pass --format", path,
        kFormatNames);
  }
  if (named.format && (named.format != kind.format || named.compression != kind.compression)) {
    fail<InputError>("--format {} does not match the name `{}`", asked, path);
  }
  if (!kind.format) kind.format = target == Target::folder ? Format::parquet : Format::csv;
  if (kind.compression != Compression::none && !is_delimited(*kind.format)) {
    fail<InputError>("only CSV and TSV can end in .gz or .zst");
  }
  return kind;
}

// Compressed text says so in its name.
void settle_text_codec(OutputFormat& chosen, const std::string& path, Target target, Compression named,
                       const std::string& asked) {
  const Codec implied = parse_codec(named == Compression::none ? "none" : named == Compression::gzip ? "gzip" : "zstd");
  const Codec codec = chosen.codec.value_or(implied);
  const bool is_compressed = codec.type != CodecType::UNCOMPRESSED;
  if (is_compressed && codec.type != CodecType::GZIP && codec.type != CodecType::ZSTD) {
    fail<InputError>("--compression {}: CSV and TSV take only gzip, zstd or none", asked);
  }
  chosen.codec = is_compressed ? std::optional(codec) : std::nullopt;
  if (codec.type == implied.type) return;
  const std::string_view ending = codec.type == CodecType::GZIP ? ".gz" : ".zst";
  if (named != Compression::none) {
    fail<InputError>("--compression {} does not match {}", asked,
                     target == Target::file ? text("the name `{}`", path) : "--format");
  }
  if (target == Target::file) {
    fail<InputError>("--compression {} does not match the name `{}`; end it with {}", asked, path, ending);
  }
  chosen.extension += ending;
}

void settle_arrow_codec(std::optional<Codec>& codec, const std::string& asked) {
  if (!codec || codec->type == CodecType::ZSTD) return;
  if (codec->type == CodecType::LZ4) {
    codec->type = CodecType::LZ4_FRAME;
  } else if (codec->type == CodecType::UNCOMPRESSED) {
    codec.reset();
  } else {
    fail<InputError>("--compression {}: Arrow takes only zstd, lz4 or none", asked);
  }
}

}  // namespace

OutputFormat OutputFormat::choose(const std::string& path, Target target, const std::string& format,
                                  const std::string& compression, bool spreadsheet_safe) {
  const FileKind kind = choose_kind(path, target, format);
  OutputFormat chosen{.format = *kind.format, .extension = "." + (format.empty() ? "parquet" : format)};
  if (!compression.empty()) chosen.codec = parse_codec(compression);
  if (is_delimited(chosen.format)) {
    settle_text_codec(chosen, path, target, kind.compression, compression);
  } else if (chosen.format != Format::parquet) {
    settle_arrow_codec(chosen.codec, compression);
  }
  if (target == Target::terminal && (!is_delimited(chosen.format) || chosen.codec)) {
    fail<InputError>("{} cannot be shown on a terminal; pass -o or --format csv, or pipe the output",
                     chosen.codec ? "compressed data" : format);
  }
  if (spreadsheet_safe && !is_delimited(chosen.format)) {
    fail<InputError>("--spreadsheet-safe is for CSV and TSV, but the output is {}; {}",
                     chosen.format == Format::parquet ? "Parquet" : "Arrow",
                     target == Target::file ? "end its name with .csv or .tsv" : "pass --format csv");
  }
  chosen.guard = {.for_spreadsheets = spreadsheet_safe, .for_terminal = target == Target::terminal};
  if (chosen.format == Format::arrow_file && target == Target::stream) chosen.format = Format::arrow_stream;
  chosen.aligned = target == Target::terminal && format.empty();
  return chosen;
}

std::size_t OutputFormat::codec_bytes() const {
  constexpr std::size_t kMebibyte = std::size_t{1} << 20;
  if (!codec || (codec->type != CodecType::ZSTD && codec->type != CodecType::BROTLI)) return 0;
  if (codec->level <= 4) return 4 * kMebibyte;
  // A page or a buffer needs tables only for its own size, but a stream of text gets the level's whole window.
  if (!is_delimited(format)) return 32 * kMebibyte;
  return (codec->level <= 19 ? 96 : std::size_t{224} << (codec->level - 20)) * kMebibyte;
}

}  // namespace fanfold::table
