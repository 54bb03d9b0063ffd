#pragma once

#include <arrow/type_fwd.h>

#include <memory>

struct ArrowArrayStream;

namespace fanfold::python {

// _native.Rows, which fanfold.Table wraps. It holds no Python object, so a job's threads may make and drop it.
struct Rows {
  // Reads the stream that a TableReceiver was given, and releases it.
  static Rows take(ArrowArrayStream* stream);

  std::shared_ptr<arrow::Schema> schema;
  arrow::RecordBatchVector batches;
};

}  // namespace fanfold::python
