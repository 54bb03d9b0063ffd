#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"

namespace fanfold::table {

using Warn = std::function<void(const std::string&)>;

// The most rows in a batch: few enough for a batch of a few columns to stay in cache.
inline constexpr std::int64_t kBatchRows = std::int64_t{1} << 15;
// About the most bytes in a batch, unless a single row has more.
inline constexpr std::int64_t kBatchBytes = std::int64_t{4} << 20;

// What a column is wanted for, which decides how digits in a text file are read.
enum class Reading : std::uint8_t {
  exact,    // for keys and copies: 007, and integers too long for 64 bits, stay text
  numeric,  // for arithmetic and order: both are numbers
};

struct ColumnType {
  std::shared_ptr<arrow::DataType> type;
  bool inferred = false;  // from text, so it can be read as text instead
  // Why it was inferred to be text or, for doubles that are read exactly, why it might be: "line 7 of `a.csv` holds
  // `1.10`"
  std::string evidence;
};

// One input file. Its rows are cut into pieces that different threads can read at once.
class Source {
 public:
  struct Column {
    int index;  // among column_names()
    Reading reading;
    bool as_text = false;  // only for an inferred type
  };

  struct Survey {
    std::vector<ColumnType> types;  // of the columns asked for
    std::vector<std::int64_t> piece_rows;
    std::vector<std::string> warnings;
  };

  using Consume = FunctionRef<void(const arrow::ArrayVector& columns)>;

  virtual ~Source() = default;

  [[nodiscard]] virtual std::vector<std::string> column_names() const = 0;
  // What the user should know about how the file is being read.
  [[nodiscard]] virtual std::vector<std::string> warnings() const { return {}; }

  // May read the whole file. The pieces are the same every time. `columns` is not empty, and may hold repeats.
  virtual Survey survey(std::span<const Column> columns) = 0;
  // Gives `consume` a piece's rows in order, in batches of any size. Needs a survey that included the columns.
  virtual void read(std::size_t piece, std::span<const Column> columns, Consume consume) const = 0;
};

// For formats that deliver each field once, in the file's order: which fields to ask for, and how to get from them to
// the columns that were wanted.
class Projection {
 public:
  explicit Projection(std::span<const Source::Column> columns);

  [[nodiscard]] const std::vector<int>& fields() const { return fields_; }
  [[nodiscard]] arrow::ArrayVector wanted_from(const arrow::RecordBatch& batch) const;

 private:
  std::vector<int> fields_;
  std::vector<int> positions_;  // of each wanted column among fields_
};

// Joins a file's row groups or record batches into pieces that are each worth a task.
class PieceList {
 public:
  void add_unit(std::int64_t rows);

  [[nodiscard]] const std::vector<std::int64_t>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<int>& units(std::size_t piece) const { return units_[piece]; }

 private:
  std::vector<std::int64_t> rows_;
  std::vector<std::vector<int>> units_;
  int unit_count_ = 0;
};

}  // namespace fanfold::table
