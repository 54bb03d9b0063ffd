#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "fanfold/functions.h"

namespace [[gnu::visibility("default")]] fanfold {

// `owner` keeps the memory alive. A call only reads an argument's, which needs no owner. A result's is shared with
// nothing, so the caller may cast `const` away.
struct DenseMatrix {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::span<const double> cells;  // row by row
  std::shared_ptr<const void> owner = nullptr;
};

// Compressed sparse rows, with memory as in DenseMatrix. In an argument, a row's entries may be in any order, and those
// of one cell are added up. A result's are sorted, none is zero, and both kinds of index have 32 bits if they fit.
struct CsrMatrix {
  using Indices = std::variant<std::span<const std::int32_t>, std::span<const std::int64_t>>;

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Indices starts;  // the entries of row r are [starts[r], starts[r + 1])
  Indices columns;
  std::span<const double> values;
  std::shared_ptr<const void> owner = nullptr;
};

struct Datum;

struct DatumList {
  static constexpr int kDeepest = 100;

  std::vector<Datum> entries;
  std::vector<std::string> names = {};  // one for each entry, or none
};

// An argument or a result. An empty one stands for the parameter's default.
struct Datum {
  std::variant<std::monostate, bool, std::int64_t, double, std::string, DenseMatrix, CsrMatrix, DatumList> is;
};

struct ProgramOptions {
  std::string file;                 // a script's path; with `text`, only what messages call it
  std::optional<std::string> text;  // the script itself
  // The only function to offer. With neither `file` nor `text`, it is one of a library. Empty offers all the script's.
  std::string function;
  // As in RunOptions.
  std::map<std::string, std::string, std::less<>> arguments;
  std::vector<std::string> library;
  bool fuse = true;
};

struct CallOptions {
  static constexpr int kMostThreads = 4096;
  // `automatic` is sparse only if some argument is, and the matrix has several rows, several columns, and zeros in at
  // least four fifths of its cells.
  enum class Storage : std::uint8_t { automatic, dense, sparse };

  int threads = 0;                   // 0 is all that the process may use
  std::optional<std::int64_t> seed;  // each call then draws the same numbers, where `rand` has no seed of its own
  bool overwrite = false;            // whether `write` may replace files
  std::vector<Storage> storage;      // of the matrices in each result; empty is `automatic` for all

  // Once it is set, the call soon throws Cancelled. The few operators that cannot be stopped are left to end by
  // themselves, if all matrices among the arguments have owners.
  const std::atomic<bool>* stop = nullptr;
  // Both are called on the caller's thread. What they throw stops the call, which then throws the same.
  std::function<void(std::string_view line)> print;
  std::function<void()> while_waiting;  // many times a second
};

// The functions of a DML script, compiled once. Its top level is not run. Any threads may use it at once.
class Program {
 public:
  // Throws InputError for a bad script, or one with no function.
  explicit Program(const ProgramOptions& options);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  // In the order written.
  [[nodiscard]] const std::vector<FunctionDescription>& functions() const;
  // The script as it was read.
  [[nodiscard]] const std::string& text() const;

  // Takes arguments in the order of the parameters, of which the last may be left out, and gives every result.
  // Throws InputError for arguments that do not suit the function, and JobError if it fails.
  std::vector<Datum> call(std::string_view function, std::span<const Datum> arguments,  // NOLINT(*-nodiscard)
                          const CallOptions& options = {}) const;

  // The optimised forms that calls have needed so far, with their plans.
  [[nodiscard]] std::string explain(std::string_view function) const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::shared_ptr<State> state_;
};

}  // namespace fanfold
