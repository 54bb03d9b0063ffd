#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>

#include "base/error.h"
#include "matrix/context.h"
#include "matrix/files/row_batches.h"
#include "matrix/stripes.h"
#include "matrix/value.h"

namespace fanfold {

class AtomicFile;

// A function whose name is known only as the program runs.
struct NamedFunction {
  auto operator<=>(const NamedFunction&) const = default;

  std::int64_t scope = 0;  // the front end's number for the file that asks
  std::string name;
  bool all_results = false;  // as a list, and not just the first
};

// What operators need from the layers above theirs: the compiler, and the table formats. Any thread may use it.
class Host {
 public:
  virtual ~Host() = default;

  // `arguments` has a name for each entry, which is empty if it goes by position. A lone list among them is spread,
  // unless the function takes just that. The result is none if the function has none.
  virtual Value call(const NamedFunction& function, List arguments, Context& context) const = 0;
  // Of the call in progress, counting from 0.
  [[nodiscard]] virtual Value argument(std::size_t position) const = 0;

  // The rows of the files in turn, with NaN for null. Throws InputError.
  [[nodiscard]] virtual Matrix read_parquet(std::span<const std::string> files, ChooseRows choose) const = 0;
  // Needs a matrix with columns, and leaves the file unpublished.
  virtual void write_parquet(const files::RowBatches& matrix, AtomicFile& file) const = 0;
};

inline const Host& host_of(const Context& context) {
  if (context.host == nullptr) fail<JobError>("this needs a job around it");
  return *context.host;
}

}  // namespace fanfold
