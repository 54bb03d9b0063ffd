// Tables, from opening them through the survey of their columns to their last row.
#include <arrow/array.h>

#include "base/error.h"
#include "base/memory.h"
#include "table/cell_text.h"
#include "table/scan/crew.h"
#include "table/scan/dataset.h"
#include "table/scan/input_file.h"
#include "targets/entries.h"

namespace fanfold::fuzz {
namespace {

// A few bytes can truly hold millions of nulls or repeats.
constexpr std::int64_t kMostRowsRead = 100'000;

void read_all(std::span<const std::string> paths, const table::ScanOptions& options, table::Reading reading) {
  const table::Dataset dataset(paths, options, [](const std::string& /*warning*/) {});
  std::vector<table::ColumnRequest> columns;
  for (const std::string& name : dataset.column_names()) columns.push_back({name, reading});
  const table::Scan scan = dataset.scan(columns);
  if (columns.empty() || scan.rows() > kMostRowsRead) return;
  std::int64_t rows = 0;
  for (std::int64_t piece = 0; piece < scan.piece_count(); ++piece) {
    scan.read(piece, [&](std::int64_t first_row, const arrow::ArrayVector& arrays) {
      expect(first_row == rows && arrays.size() == columns.size(), "batches follow one another");
      rows += arrays.front()->length();
      for (std::size_t at = 0; at < arrays.size(); ++at) {
        const arrow::Array& array = *arrays[at];
        expect(array.length() == rows - first_row, "a batch's columns are equally long");
        expect(array.type()->Equals(scan.fields()[at]->type()), "a column has the type that was agreed");
        expect(array.Validate().ok(), "a column is well formed");
        if (std::string cell; array.length() > 0 && array.IsValid(0)) table::cell_printer(array)(0, cell);
      }
    });
  }
  expect(rows == scan.rows(), "the rows that were counted are read");
}

// The first byte chooses the flags, and the pieces are one file or two.
void run_csv(std::string_view input) {
  const auto flags = take<unsigned char>(input);
  const auto bit = [&](int number) { return ((flags >> number) & 1) != 0; };
  const CsvOptions csv{.delimiter = bit(1) ? ';' : '\0',
                       .decimal_mark = bit(2) ? ',' : '\0',
                       .date_order = bit(3) ? DateOrder::day_first : DateOrder::detect,
                       .encoding = bit(7) ? "SHIFT_JIS" : "",
                       .skip_lines = bit(4) ? 1 : 0};
  std::vector<std::string> paths;
  for (const std::string_view piece : pieces_of(input)) {
    // Those formats have a target of their own.
    if (paths.size() == 2 || piece.starts_with("PAR") || piece.starts_with("ARROW") || piece.starts_with("\xff\xff"))
      break;
    write_file(paths.emplace_back(text("t{}.csv", paths.size())), piece);
  }
  if (!paths.empty()) read_all(paths, {csv, ".", 256 * kMiB}, bit(0) ? table::Reading::numeric : table::Reading::exact);
}

void run_binary(std::string_view input) {
  write_file("table", input);
  if (table::starts_like_binary_table("table")) read_all({{"table"}}, {{}, ".", 256 * kMiB}, table::Reading::exact);
}

// One of two ranks. It keeps what it says, and hears the next piece from the other each time.
class ScriptedCrew final : public table::Crew {
 public:
  ScriptedCrew(int rank, std::vector<std::string_view> heard) : rank_(rank), heard_(std::move(heard)) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int ranks() const override { return 2; }
  void require_same(const JobFacts& /*facts*/) override {}
  void throw_if_stopped() override {}

  std::vector<std::string> all_gather(std::string_view own) override {
    std::vector<std::string> all(2, std::string(said.size() < heard_.size() ? heard_[said.size()] : ""));
    all[rank_] = said.emplace_back(own);
    return all;
  }

  table::InputFile open(const std::string& path, table::Spool& spool) override {
    table::InputFile file = table::InputFile::open(path, spool);
    file.identity = path;  // and not the time at which it was written
    return file;
  }

  std::vector<std::string> said;

 private:
  int rank_;
  std::vector<std::string_view> heard_;
};

void read_with(ScriptedCrew& crew) {
  write_file("a.csv", "k;day;x\na;01/02/2024;1,5\nb;03/02/2024;NA\n");
  write_file("b.csv", "k;day;x\nc;13/02/2024;2,25\n007;;1.000\n");
  read_all({{"a.csv", "b.csv"}}, {{}, ".", 256 * kMiB, &crew}, table::Reading::exact);
}

// What another rank says of the CSV files that it has opened and surveyed.
void run_notes(std::string_view input) {
  ScriptedCrew crew(0, pieces_of(input));
  read_with(crew);
}

Seeds seeds_of_notes() {
  ScriptedCrew crew(1, {});
  read_with(crew);
  return {joined(crew.said)};
}

}  // namespace

Entry csv_files() { return {'c', run_csv}; }
Entry binary_table() { return {'b', run_binary}; }
Entry csv_notes() { return {'n', run_notes, seeds_of_notes}; }

}  // namespace fanfold::fuzz
