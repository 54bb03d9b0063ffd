// The host's part in `read` and `write`: a matrix as a Parquet table with a column for each of its own.
#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <filesystem>

#include "base/atomic_file.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/spill_file.h"
#include "jobs/host/job_host.h"
#include "matrix/canonical_nan.h"
#include "matrix/sparse/csr.h"
#include "table/numbers.h"
#include "table/scan/dataset.h"
#include "table/status.h"
#include "table/write/output_format.h"
#include "table/write/table_writer.h"

namespace fanfold::jobs {
namespace {

class FileSink : public table::ByteSink {
 public:
  explicit FileSink(AtomicFile& file) : file_(file) {}
  void write(std::string_view bytes) override { file_.write(bytes); }
  void finish(std::uint64_t /*total_bytes*/) override {}

 private:
  AtomicFile& file_;
};

// To a dataset, `-` is standard input, and a folder such as `reg=0.1` adds a column to its files. A `./` prevents both.
std::vector<std::string> as_plain_files(std::span<const std::string> files) {
  std::vector<std::string> paths;
  for (const std::filesystem::path file : files) {
    const bool is_special = file == "-" || file.parent_path().native().find('=') != std::string::npos;
    paths.push_back(is_special ? file.parent_path() / "." / file.filename() : file);
  }
  return paths;
}

table::Scan scan_numbers(const table::Dataset& dataset, const std::string& path) {
  std::vector<table::ColumnRequest> requests;
  for (const std::string& name : dataset.column_names()) {
    // pandas stores an index that has no name as a column, which was never part of the data.
    if (!name.starts_with("__index_level_")) requests.push_back({name, table::Reading::numeric});
  }
  table::Scan scan = dataset.scan(requests);
  for (const auto& field : scan.fields()) {
    if (table::holds_numbers(*field->type())) continue;
    fail<InputError>("`{}`: the column `{}` is of the type {}, which a matrix cannot hold", path, field->name(),
                     field->type()->ToString());
  }
  return scan;
}

arrow::ArrayVector columns_of(const Matrix& matrix, Index begin, Index end) {
  const Index rows = end - begin;
  const Index cols = matrix.cols();
  std::vector<double> expanded(matrix.is_sparse() ? rows * cols : 0);
  if (matrix.is_sparse()) sparse::expand_rows(matrix.csr(), cols, begin, end, expanded.data());
  const double* cells = matrix.is_sparse() ? expanded.data() : matrix.data() + (begin * cols);

  arrow::ArrayVector columns;
  for (Index col = 0; col < cols; ++col) {
    const std::shared_ptr<arrow::Buffer> buffer = table::checked(arrow::AllocateBuffer(rows * Index{sizeof(double)}));
    auto* column = buffer->mutable_data_as<double>();
    for (Index row = 0; row < rows; ++row) column[row] = canonical(cells[(row * cols) + col]);
    columns.push_back(std::make_shared<arrow::DoubleArray>(rows, buffer));
  }
  return columns;
}

}  // namespace

Matrix JobHost::read_parquet(std::span<const std::string> files, ChooseRows choose) const {
  // With nowhere to show a warning, what deserves one is an error.
  const table::Dataset dataset(as_plain_files(files), {{}, spill_folder(""), default_memory_limit()},
                               [](const std::string& warning) { throw InputError(warning); });
  const table::Scan scan = scan_numbers(dataset, files.front());
  const Index cols = std::ssize(scan.fields());
  const RowRange wanted = choose(scan.rows(), cols);
  Matrix matrix = Matrix::uninitialized(wanted.count(), cols);
  double* cells = matrix.mutable_data();
  parallel_for_in_order(scan.piece_count(), [&](std::int64_t piece) {
    const Index end = piece + 1 < scan.piece_count() ? scan.first_row(piece + 1) : scan.rows();
    if (RowRange{scan.first_row(piece), end}.within(wanted).count() == 0) return;
    LargeVector<double> scratch;
    scan.read(piece, [&](std::int64_t first_row, const arrow::ArrayVector& columns) {
      for (Index col = 0; col < cols; ++col) {
        const double* column = table::as_doubles(*columns[col], scratch);
        const RowRange rows = RowRange{first_row, first_row + columns[col]->length()}.within(wanted);
        for (Index row = rows.begin; row < rows.end; ++row)
          cells[((row - wanted.begin) * cols) + col] = column[row - first_row];
      }
    });
  });
  return matrix;
}

void JobHost::write_parquet(const files::RowBatches& matrix, AtomicFile& file) const {
  arrow::FieldVector fields;
  for (Index col = 1; col <= matrix.cols(); ++col)
    fields.push_back(arrow::field(text("C{}", col), arrow::float64(), /*nullable=*/false));
  const table::TableLayout layout{.schema = arrow::schema(std::move(fields))};
  table::TableWriter writer(file.path(), std::make_unique<FileSink>(file), {.format = table::Format::parquet}, layout,
                            matrix.rows());
  const Index batch_rows = files::RowBatches::dense_batch_rows(matrix.cols());
  matrix.for_each([&](const Matrix& rows, Index /*first_row*/) {
    for (Index begin = 0; begin < rows.rows(); begin += batch_rows) {
      const Index end = std::min(rows.rows(), begin + batch_rows);
      writer.write(arrow::RecordBatch::Make(layout.schema, end - begin, columns_of(rows, begin, end)));
    }
  });
  writer.finish();
}

}  // namespace fanfold::jobs
