#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/wire.h"
#include "table/csv/spelling.h"
#include "table/scan/crew.h"

namespace fanfold::table {

using Warn = std::function<void(const std::string&)>;
using TypePointer = std::shared_ptr<arrow::DataType>;
using FieldPointer = std::shared_ptr<arrow::Field>;
using Metadata = std::shared_ptr<const arrow::KeyValueMetadata>;

// The most rows in a batch: few enough for a batch of a few columns to stay in cache.
inline constexpr std::int64_t kBatchRows = std::int64_t{1} << 15;
// About the most bytes in a batch, unless a single row has more.
inline constexpr std::int64_t kBatchBytes = std::int64_t{4} << 20;

// What a column is wanted for, which decides how digits in a text file are read.
enum class Reading : std::uint8_t {
  exact,    // for keys and copies: 007, integers too long for 64 bits, and what is ambiguous stay text
  numeric,  // for arithmetic and order: the first two are numbers, and the last is an error
};

// How a type was found from text. Such a column can always be read as text instead.
struct Inference {
  bool operator==(const Inference&) const = default;

  csv::Spellings spelling = 0;  // the one to read the cells in
  csv::Spellings shown = 0;     // the one that the cells prove to be in use, if any
  bool unsettled = false;       // the cells fit several spellings, with different values
  bool beyond_doubles = false;  // integers that a double would round
  bool null_words = false;      // only words such as None, which are null beside values and text otherwise
};

// A column as one file has it.
struct ColumnType {
  FieldPointer field;
  std::optional<Inference> inference;
  // Why it was inferred to be text or, for doubles that are read exactly, why it might be: "line 7 of `a.csv` holds
  // `1.10`"
  std::string evidence;
};

// One input file. Its rows are cut into pieces that different threads can read at once. A job can have thousands, so a
// source keeps little more than where its pieces lie.
class Source {
 public:
  struct Column {
    std::string name;
    int index;  // among the file's columns
    Reading reading;
    // For a second survey of a column that the first left unsettled: what it has shown in other files.
    std::optional<csv::Spellings> shown_elsewhere;
    // For reading a column whose type was inferred.
    TypePointer type;
    csv::Spellings spelling = 0;
  };

  struct Piece {
    std::size_t index;
    std::int64_t rows;
    std::int64_t decoded_bytes;            // an estimate
    std::int64_t held_bytes;               // about the most that reading it holds at once
    std::int64_t batch_rows = kBatchRows;  // how many can be decoded at once
  };

  struct Survey {
    std::vector<ColumnType> types;  // of the columns asked for
    std::vector<Piece> pieces;
    Metadata metadata;
    std::vector<std::string> warnings;
  };

  using Consume = FunctionRef<void(const arrow::ArrayVector& columns)>;

  virtual ~Source() = default;

  // May read the whole file. The pieces have the same rows every time. `columns` may be empty, or hold repeats.
  [[nodiscard]] virtual Survey survey(std::span<const Column> columns) const = 0;

  // Ranks can share a survey that reads the rows. It has a part for each piece, with these costs in bytes.
  [[nodiscard]] virtual std::vector<std::int64_t> survey_costs() const { return {}; }
  [[nodiscard]] virtual std::string survey_some(std::span<const Column> /*columns*/, std::size_t /*first*/,
                                                std::size_t /*count*/, Crew& /*crew*/) const {
    return {};
  }
  // As survey(), given what survey_some() returned on any ranks. It does the other parts itself.
  [[nodiscard]] virtual Survey finish_survey(std::span<const Column> columns,
                                             std::span<const WireReader> /*told*/) const {
    return survey(columns);
  }

  // Gives `consume` a piece's rows in order, in batches that depend on the file alone. The piece is from a survey of
  // the same columns, of which there is at least one.
  virtual void read(const Piece& piece, std::span<const Column> columns, Consume consume) const = 0;
};

// For formats that deliver each field once, in the file's order: which fields to ask for, and how to get from them to
// the columns that were wanted.
class Projection {
 public:
  explicit Projection(std::span<const Source::Column> columns);

  [[nodiscard]] const std::vector<int>& fields() const { return fields_; }
  [[nodiscard]] arrow::ArrayVector wanted_from(const arrow::ArrayVector& delivered) const;

 private:
  std::vector<int> fields_;
  std::vector<int> positions_;  // of each wanted column among fields_
};

}  // namespace fanfold::table
