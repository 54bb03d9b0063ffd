#include "table/memory/blocks.h"

#include <arrow/array/array_base.h>
#include <arrow/c/bridge.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <unordered_map>

#include "base/counted.h"
#include "base/memory.h"
#include "table/memory/own_copy.h"
#include "table/scan/batch_size.h"
#include "table/scan/common_type.h"
#include "table/scan/widening.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kReportInterval{250};
constexpr std::int64_t kStretchRows = 2 * kBatchRows;
constexpr std::int64_t kShareOfMemory = 8;
// What describes an array, which counts in a stream of tiny batches.
constexpr std::int64_t kBytesOfAnyArray = 512;

// From the first few, since exact sizes would take a pass over columns that no job may want.
std::int64_t bytes_per_row(const arrow::ArrayVector& columns, std::int64_t first) {
  constexpr std::int64_t kSampledRows = 256;
  const std::int64_t rows = std::min(kSampledRows, columns.front()->length() - first);
  return (decoded_size(columns, first, rows) / rows) + 1;
}

std::shared_ptr<arrow::Buffer> as_ipc(const arrow::Schema& schema, std::span<const arrow::ArrayVector> batches,
                                      std::string_view failure) {
  // Otherwise each stretch would repeat the whole dictionary.
  arrow::FieldVector fields = schema.fields();
  for (FieldPointer& field : fields) field = field->WithType(decoded_type(field->type()))->WithNullable(true);
  const auto plain = arrow::schema(fields);
  const auto sink = checked(arrow::io::BufferOutputStream::Create(), failure);
  const auto writer = checked(arrow::ipc::MakeStreamWriter(sink, plain, {.allow_64bit = true}), failure);
  for (arrow::ArrayVector columns : batches) {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      columns[at] = widen(columns[at], fields[at]->type(), Reading::exact, failure);
      if (has_views(*fields[at]->type())) columns[at] = own_copy(columns[at]);
    }
    check(writer->WriteRecordBatch(*arrow::RecordBatch::Make(plain, columns.front()->length(), columns)), failure);
  }
  check(writer->Close(), failure);
  return checked(sink->Finish(), failure);
}

}  // namespace

// Cuts one stream's batches into stretches.
class Blocks::Intake {
 public:
  Intake(Blocks& table, std::shared_ptr<arrow::Schema> schema, const JobControl& control)
      : table_(table), control_(control), block_(std::make_shared<Block>(std::move(schema))) {}
  Intake(const Intake&) = delete;
  Intake& operator=(const Intake&) = delete;
  ~Intake() { table_.take_room(-room_taken_); }

  [[nodiscard]] std::int64_t rows() const { return rows_; }

  void add(const arrow::ArrayVector& columns, MemoryTable::Rows kind) {
    if (columns.empty() || columns.front()->length() == 0) return;
    if (kind == MemoryTable::Rows::streamed && !spills_ && !take_room_for(columns)) {
      close_stretch();
      spills_ = true;
    }
    for (std::int64_t first = 0, rows = 0; first < columns.front()->length(); first += rows) {
      const std::int64_t row_bytes = bytes_per_row(columns, first);
      rows = spills_ ? rows_of_batch(columns, first)
                     : std::min({columns.front()->length() - first, kStretchRows, (4 * kBatchBytes / row_bytes) + 1});
      open_.batches.push_back(slice(columns, first, rows));
      open_.rows += rows;
      open_.bytes += rows * row_bytes;
      rows_ += rows;
      const std::int64_t overhead = std::ssize(open_.batches) * std::ssize(columns) * kBytesOfAnyArray;
      if (open_.rows >= kStretchRows || open_.bytes + overhead >= kBatchBytes) close_stretch();
      heed_control();
    }
  }

  // A stream's length is unknown, so the total is 0. One that ends at once shows no progress.
  void heed_control() {
    if (const Clock::time_point now = Clock::now(); control_.progress && now - last_report_ >= kReportInterval) {
      control_.progress("read", rows_, 0);
      last_report_ = now;
    }
    if (control_.stop != nullptr && *control_.stop) throw Cancelled("cancelled");
  }

  std::shared_ptr<const Block> finish() {
    close_stretch();
    room_taken_ = 0;
    return std::move(block_);
  }

 private:
  // Batches may be slices of the same buffers, which count once.
  std::int64_t new_bytes_of(const arrow::ArrayData& data) {
    std::int64_t bytes = kBytesOfAnyArray + (data.dictionary ? new_bytes_of(*data.dictionary) : 0);
    for (const auto& child : data.child_data) bytes += new_bytes_of(*child);
    for (const auto& buffer : data.buffers) {
      if (!buffer) continue;
      std::int64_t& counted = counted_[buffer->data()];
      bytes += std::max<std::int64_t>(0, buffer->size() - counted);
      counted = std::max(counted, buffer->size());
    }
    return bytes;
  }

  bool take_room_for(const arrow::ArrayVector& columns) {
    std::int64_t bytes = 0;
    for (const auto& column : columns) bytes += new_bytes_of(*column->data());
    if (!table_.take_room(bytes)) return false;
    room_taken_ += bytes;
    return true;
  }

  void close_stretch() {
    if (open_.rows == 0) return;
    if (spills_) spill(open_);
    block_->stretches.push_back(std::exchange(open_, {}));
  }

  void spill(Stretch& stretch) {
    // It is mapped where it lies, so its buffers must stay aligned.
    constexpr std::int64_t kAlignment = 64;
    const std::vector<arrow::ArrayVector> batches = std::exchange(stretch.batches, {});
    stretch.spilled_sizes.resize(block_->schema->num_fields());
    for (const arrow::ArrayVector& columns : batches) {
      for (std::size_t at = 0; at < columns.size(); ++at)
        stretch.spilled_sizes[at] += decoded_size({columns[at]}, 0, columns[at]->length());
    }
    const auto bytes = as_ipc(*block_->schema, batches, "cannot spill " + table_.name());
    const std::string padding(-bytes->size() & (kAlignment - 1), '\0');
    const std::shared_ptr<SpillFile> file = table_.spill_file();
    const auto offset =
        static_cast<std::int64_t>(file->append(std::array<std::string_view, 2>{std::string_view(*bytes), padding}));
    stretch.spilled = {.name = table_.name(), .size = bytes->size(), .spill = file, .spill_offset = offset};
  }

  Blocks& table_;
  const JobControl& control_;
  std::shared_ptr<Block> block_;
  Stretch open_;
  std::int64_t rows_ = 0;
  bool spills_ = false;
  Clock::time_point last_report_ = Clock::now();
  std::int64_t room_taken_ = 0;
  std::unordered_map<const std::uint8_t*, std::int64_t> counted_;
};

Blocks::Blocks(MemoryTable::Options options)
    : options_(std::move(options)),
      room_(static_cast<std::int64_t>((options_.memory != 0 ? options_.memory : default_memory_limit()) /
                                      kShareOfMemory)) {}

bool Blocks::take_room(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes > room_) return false;
  room_ -= bytes;
  return true;
}

std::shared_ptr<SpillFile> Blocks::spill_file() {
  const std::scoped_lock lock(mutex_);
  if (!spill_) spill_ = std::make_shared<SpillFile>(spill_folder(options_.spill_dir));
  return spill_;
}

// Releasing an array may take a lock of its producer's, such as Python's, so none is released under the mutex.
void Blocks::add(std::int64_t number, ArrowArrayStream* stream, MemoryTable::Rows rows, const JobControl& control) {
  const std::string failure = "cannot read " + name();
  const auto reader = checked<InputError>(arrow::ImportRecordBatchReader(stream), failure);
  Intake intake(*this, reader->schema(), control);
  while (true) {
    intake.heed_control();
    arrow::Result<std::shared_ptr<arrow::RecordBatch>> batch = reader->Next();
    if (const arrow::Status status = batch.ok() && *batch ? (*batch)->Validate() : batch.status(); !status.ok()) {
      check<InputError>(status,
                        intake.rows() == 0 ? failure : text("{} after {}", failure, counted(intake.rows(), "row")));
    }
    if (!*batch) break;
    intake.add((*batch)->columns(), rows);
  }
  const std::shared_ptr<const Block> block = intake.finish();
  const std::scoped_lock lock(mutex_);
  if (!blocks_.try_emplace(number, block).second) fail<InputError>("{} already has a block {}", name(), number);
}

Blocks::ByNumber Blocks::all() const {
  const std::scoped_lock lock(mutex_);
  return blocks_;
}

}  // namespace fanfold::table
