#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/wire.h"
#include "fanfold/csv_options.h"
#include "table/csv/records.h"

namespace fanfold::table::csv {

// How many records the header is judged from.
inline constexpr std::size_t kRecordsSampled = 200;

// Recognises a header where it comes again, as in files that were joined end to end. A job can have thousands of wide
// files, so this keeps one name and a hash of the others.
class HeaderPrint {
 public:
  HeaderPrint() = default;
  HeaderPrint(std::span<const Field> fields, bool looks_like_data);

  // From what write() gave another rank, for a file of so many columns.
  HeaderPrint(WireReader& reader, std::size_t columns);
  void write(WireWriter& writer) const;

  // `fields` are at least as many as the header's.
  [[nodiscard]] bool matches(std::span<const Field> fields) const {
    return fields[last_named_].raw == last_name_ && hash_of(fields.first(width_)) == hash_;
  }
  // Whether a row could well have the same cells.
  [[nodiscard]] bool could_be_data() const { return could_be_data_; }

 private:
  static std::size_t hash_of(std::span<const Field> fields);

  std::size_t width_ = 0;
  std::size_t last_named_ = 0;
  std::string last_name_;
  std::size_t hash_ = 0;
  bool could_be_data_ = false;
};

struct Header {
  std::vector<std::string> names;  // empty for an empty file
  std::size_t begin = 0;
  std::size_t body_begin = 0;
  HeaderPrint print;
};

// The delimiter that makes the best table of a file's first lines. The document's own wins a tie.
char sniff_delimiter(Document start, const CsvOptions& options);

// The header among a file's first lines, below any titles.
Header read_header(const Document& start, const CsvOptions& options, std::vector<std::string>& warnings);

// Blank ones are named by position.
std::vector<std::string> names_in(std::span<const Field> header);

bool is_row_of_totals(const Field& first_field);

// Throws InputError unless the reader's record has a field for each column, and nothing in any further ones.
void check_width(const Document& document, const RecordReader& reader, std::size_t columns);

}  // namespace fanfold::table::csv
