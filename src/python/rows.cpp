#include "python/rows.h"

#include <arrow/array/array_base.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <nanobind/stl/vector.h>

#include "python/bindings.h"
#include "table/cell_text.h"
#include "table/status.h"

namespace fanfold::python {
namespace {

using table::check;
using table::checked;

// Whoever takes the structure out of the capsule leaves it released.
template <class Structure, class Export>
nb::capsule capsule_of(const char* name, Export export_to) {
  auto structure = std::make_unique<Structure>();
  check(export_to(structure.get()));
  return {structure.release(), name, [](void* pointer) noexcept {
            const std::unique_ptr<Structure> left(static_cast<Structure*>(pointer));
            if (left->release != nullptr) left->release(left.get());
          }};
}

nb::capsule stream_of(const Rows& rows) {
  return capsule_of<ArrowArrayStream>("arrow_array_stream", [&](ArrowArrayStream* stream) {
    return arrow::ExportRecordBatchReader(checked(arrow::RecordBatchReader::Make(rows.batches, rows.schema)), stream);
  });
}

nb::capsule schema_of(const Rows& rows) {
  return capsule_of<ArrowSchema>("arrow_schema",
                                 [&](ArrowSchema* to) { return arrow::ExportSchema(*rows.schema, to); });
}

Rows joined(const std::vector<Rows>& parts) {
  Rows all{parts.empty() ? arrow::schema(arrow::FieldVector()) : parts.front().schema};
  for (const Rows& part : parts) all.batches.insert(all.batches.end(), part.batches.begin(), part.batches.end());
  return all;
}

std::int64_t count_of(const Rows& rows) {
  std::int64_t count = 0;
  for (const auto& batch : rows.batches) count += batch->num_rows();
  return count;
}

std::int64_t bytes_of(const Rows& rows) {
  std::int64_t bytes = 0;
  for (const auto& batch : rows.batches) bytes += arrow::util::TotalBufferSize(*batch);
  return bytes;
}

nb::list columns_of(const Rows& rows) {
  nb::list columns;
  for (const auto& field : rows.schema->fields())
    columns.append(nb::make_tuple(field->name(), field->type()->ToString()));
  return columns;
}

nb::dict metadata_of(const Rows& rows) {
  nb::dict entries;
  if (!rows.schema->metadata()) return entries;
  for (const auto& [key, value] : rows.schema->metadata()->sorted_pairs()) entries[to_python(key)] = to_python(value);
  return entries;
}

// None for a null.
nb::object cell_of(const Rows& rows, std::int64_t row, int column) {
  for (const auto& batch : rows.batches) {
    if (row < 0 || column < 0 || column >= batch->num_columns()) break;
    if (row >= batch->num_rows()) {
      row -= batch->num_rows();
      continue;
    }
    const std::shared_ptr<arrow::Array> cells = batch->column(column);
    if (cells->IsNull(row)) return nb::none();
    std::string cell;
    table::cell_printer (*cells)(row, cell);
    return to_python(cell);
  }
  throw nb::index_error("there is no such cell");
}

nb::bytes as_ipc(const Rows& rows) {
  const auto sink = checked(arrow::io::BufferOutputStream::Create());
  const auto writer = checked(arrow::ipc::MakeStreamWriter(sink, rows.schema));
  for (const auto& batch : rows.batches) check(writer->WriteRecordBatch(*batch));
  check(writer->Close());
  const auto bytes = checked(sink->Finish());
  return nb::bytes(bytes->data(), bytes->size());
}

Rows from_ipc(const nb::bytes& bytes) {
  const auto source =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::string(bytes.c_str(), bytes.size())));
  const auto reader = checked<InputError>(arrow::ipc::RecordBatchStreamReader::Open(source, {.use_threads = false}));
  return {reader->schema(), checked<InputError>(reader->ToRecordBatches())};
}

}  // namespace

Rows Rows::take(ArrowArrayStream* stream) {
  const auto reader = checked(arrow::ImportRecordBatchReader(stream));
  return {reader->schema(), checked(reader->ToRecordBatches())};
}

void bind_rows(nb::module_& module) {
  nb::class_<Rows>(module, "Rows")
      .def_static("joined", joined)
      .def_static("from_ipc", from_ipc)
      .def("as_ipc", as_ipc)
      .def("stream", stream_of)
      .def("schema", schema_of)
      .def("count", count_of)
      .def("nbytes", bytes_of)
      .def("columns", columns_of)
      .def("metadata", metadata_of)
      .def("cell", cell_of);
}

}  // namespace fanfold::python
