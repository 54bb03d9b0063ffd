#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fanfold::table {

class Encoder;
struct OutputFormat;

struct SortedColumn {
  int column;  // in the schema; nulls are last
  bool descending;
};

struct TableLayout {
  std::shared_ptr<arrow::Schema> schema;
  std::vector<SortedColumn> sorted_by;  // what the file may claim
  // A Parquet row group ends at 1,048,576 rows, or once its batches have had this many bytes.
  std::size_t row_group_bytes = std::size_t{64} << 20;
};

struct WrittenFile {
  std::string name;  // within the output folder
  std::uint64_t bytes;
  std::uint64_t checksum;
};

// Where one file's bytes go.
class ByteSink {
 public:
  virtual ~ByteSink() = default;
  virtual void write(std::string_view bytes) = 0;
  virtual void finish(std::uint64_t total_bytes) = 0;
};

// Writes one file. Its bytes depend on nothing but the layout, the options and the sequence of batches. Destroyed
// before finish(), it leaves nothing that looks whole. Everything here throws JobError.
// It may keep a batch until its row group is full, so a batch must own its buffers, and they must not change.
class TableWriter {
 public:
  using Step = std::function<void()>;

  TableWriter(std::string name, std::unique_ptr<ByteSink> sink, const OutputFormat& format, const TableLayout& layout,
              std::int64_t rows);
  // For an encoder that writes no file.
  explicit TableWriter(std::unique_ptr<Encoder> encoder);
  TableWriter(TableWriter&& other) noexcept;
  TableWriter& operator=(TableWriter&& other) noexcept;
  ~TableWriter();

  // Any threads may call this at once. The steps are then run one at a time, in the table's order. In Arrow IPC a
  // `partition` becomes the batch's custom metadata `fanfold.partition`, and batches of no rows are written too.
  [[nodiscard]] Step prepare(std::shared_ptr<arrow::RecordBatch> batch, std::optional<std::uint32_t> partition = {});
  void write(std::shared_ptr<arrow::RecordBatch> batch) { prepare(std::move(batch))(); }
  WrittenFile finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fanfold::table
