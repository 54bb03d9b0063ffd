#include "table/parquet/stripes.h"

#include <arrow/array/array_base.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "base/spill_file.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

class SpilledStripe {
 public:
  void append(const arrow::ArrayVector& columns, SpillFile& file) {
    if (!schema_) {
      arrow::FieldVector fields;
      for (const auto& column : columns) fields.push_back(arrow::field("", column->type()));
      schema_ = arrow::schema(fields);
    }
    const auto batch = arrow::RecordBatch::Make(schema_, columns.front()->length(), columns);
    const auto bytes = checked(arrow::ipc::SerializeRecordBatch(*batch, arrow::ipc::IpcWriteOptions{}));
    batches_.push_back({file.append(std::string_view(*bytes)), bytes->size()});
  }

  [[nodiscard]] std::size_t batches() const { return batches_.size(); }

  [[nodiscard]] arrow::ArrayVector read(std::size_t batch, const SpillFile& file) const {
    const auto [offset, size] = batches_[batch];
    const std::shared_ptr<arrow::Buffer> bytes = checked(arrow::AllocateBuffer(size));
    file.read(offset, {bytes->mutable_data_as<char>(), static_cast<std::size_t>(size)});
    arrow::io::BufferReader stream(bytes);
    const arrow::ipc::DictionaryMemo no_dictionaries;
    return checked(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, {.use_threads = false}, &stream))->columns();
  }

 private:
  struct Place {
    std::uint64_t offset;
    std::int64_t size;
  };

  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Place> batches_;
};

}  // namespace

void read_in_stripes(std::size_t stripes, FunctionRef<void(std::size_t stripe, Source::Consume)> read_stripe,
                     const std::string& spill_folder, const std::string& failure, Source::Consume consume) {
  SpillFile file(spill_folder);
  std::vector<SpilledStripe> spilled(stripes);
  for (std::size_t stripe = 0; stripe < stripes; ++stripe) {
    read_stripe(stripe, [&](const arrow::ArrayVector& columns) { spilled[stripe].append(columns, file); });
    if (spilled[stripe].batches() != spilled.front().batches()) {
      fail<InputError>("{}: its columns differ in length", failure);
    }
  }
  for (std::size_t batch = 0; batch < spilled.front().batches(); ++batch) {
    arrow::ArrayVector columns;
    for (const SpilledStripe& stripe : spilled) {
      const arrow::ArrayVector some = stripe.read(batch, file);
      columns.insert(columns.end(), some.begin(), some.end());
    }
    consume(columns);
  }
}

}  // namespace fanfold::table
