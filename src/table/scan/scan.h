#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "table/scan/survey.h"

namespace fanfold::table {

// Some columns of a Dataset, each in one type for all files. The pieces are in input order, depend on the files alone,
// and can be read by different threads at once.
class Scan {
 public:
  using Consume = FunctionRef<void(std::int64_t first_row, const arrow::ArrayVector& columns)>;

  // For Dataset::scan. The files must outlive it.
  Scan(std::span<const DatasetFile> files, std::span<const ColumnRequest> columns, const CsvOptions& csv,
       const Warn& warn, Crew* crew);

  // In the order in which they were asked for. No type is or holds a dictionary or run ends. A field is nullable unless
  // no file can hold a null there, and has the metadata on which all files agree.
  [[nodiscard]] const arrow::FieldVector& fields() const { return fields_; }
  // The entries of the schemas' metadata that all files share, or null.
  [[nodiscard]] std::shared_ptr<const arrow::KeyValueMetadata> metadata() const { return metadata_; }
  // Why a column of a CSV file is or might be text, or empty: "line 7 of `a.csv` holds `n.a.`".
  [[nodiscard]] const std::string& evidence_of_text(std::size_t column) const { return evidence_[column]; }
  // Whether it is text only because its dates or numbers could be read in several ways. The evidence names the flag.
  [[nodiscard]] bool is_ambiguous(std::size_t column) const { return ambiguous_[column]; }

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t piece_count() const { return std::ssize(pieces_); }
  [[nodiscard]] std::int64_t first_row(std::int64_t piece) const { return pieces_[piece].first_row; }

  // Those that a rank is to read, in order: the ones that it alone holds, or else a stretch as large as the others'.
  [[nodiscard]] std::vector<std::int64_t> pieces_of(int rank, int ranks) const;

  // An estimate of the columns' decoded size, from the files alone.
  [[nodiscard]] std::uint64_t decoded_bytes() const { return decoded_bytes_; }
  // About the most memory that one thread in read() holds, the batch included.
  [[nodiscard]] std::size_t reader_bytes() const { return reader_bytes_; }

  // Gives `consume` the piece's rows in order, in batches within kBatchRows and kBatchBytes, whose ends depend on the
  // files alone. Throws InputError for a damaged file.
  void read(std::int64_t piece, Consume consume) const;

 private:
  // A column that a folder gives one value.
  struct Constant {
    std::size_t column;
    std::shared_ptr<arrow::Scalar> value;
  };
  struct File {
    const DatasetFile* input;
    std::shared_ptr<const Holding> holding;
    std::vector<Constant> constants;
  };
  struct Piece {
    std::size_t file;
    Source::Piece in_file;
    std::int64_t first_row;
  };

  void add_column(const ColumnRequest& request, std::span<Holding* const> holdings, const CsvOptions& csv,
                  const Warn& warn);
  void require_related_files() const;
  void add_pieces(std::size_t file, std::span<const Source::Piece> pieces);

  // What the columns that are not in the file add to each of its rows.
  [[nodiscard]] std::int64_t added_bytes(const File& file) const;
  [[nodiscard]] arrow::ArrayVector conform(const File& file, const arrow::ArrayVector& found, std::int64_t rows) const;

  arrow::FieldVector fields_;
  std::vector<std::string> evidence_;
  std::vector<bool> ambiguous_;
  std::vector<File> files_;
  std::vector<Piece> pieces_;
  Metadata metadata_;
  std::int64_t rows_ = 0;
  std::uint64_t decoded_bytes_ = 0;
  std::size_t reader_bytes_ = 0;
};

}  // namespace fanfold::table
