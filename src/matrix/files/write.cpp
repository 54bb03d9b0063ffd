#include <algorithm>
#include <filesystem>
#include <system_error>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/parallel.h"
#include "matrix/blocks.h"
#include "matrix/convert.h"
#include "matrix/files/files.h"
#include "matrix/number_text.h"

namespace fanfold::files {
namespace {

namespace fs = std::filesystem;

// A file that replaces an existing one only if the context allows it.
class Output {
 public:
  Output(const std::string& path, Context& context) : context_(context), file_(path) {
    std::error_code unresolved;
    identity_ = fs::weakly_canonical(fs::absolute(path, unresolved), unresolved);
    may_replace_ = context.overwrite || context.files_written.contains(identity_);
    if (!may_replace_) AtomicFile::refuse_existing(path);
  }

  AtomicFile& file() { return file_; }

  void publish() {
    file_.publish(may_replace_ ? AtomicFile::Existing::replace : AtomicFile::Existing::refuse);
    context_.files_written.insert(identity_);
  }

 private:
  Context& context_;
  AtomicFile file_;
  std::string identity_;
  bool may_replace_;
};

// Formats blocks of rows on all threads, and writes them in order.
void write_rows(AtomicFile& file, const Matrix& matrix, FunctionRef<void(Index row, std::string& out)> append_row) {
  constexpr Index kBlocksAtOnce = 32;
  const Index block_rows = rows_per_block(matrix.cols());
  for (Index first = 0; first < matrix.rows(); first += kBlocksAtOnce * block_rows) {
    std::vector<std::string> blocks(std::min(kBlocksAtOnce, (matrix.rows() - first + block_rows - 1) / block_rows));
    parallel_for(std::ssize(blocks), [&](Index block) {
      const Index begin = first + (block * block_rows);
      std::string lines;
      for (Index row = begin; row < std::min(matrix.rows(), begin + block_rows); ++row) append_row(row, lines);
      blocks[block] = std::move(lines);
    });
    for (const std::string& block : blocks) file.write(block);
  }
}

void write_csv(AtomicFile& file, const Matrix& matrix, const Description& csv) {
  if (csv.header) {
    std::string names;
    for (Index col = 0; col < matrix.cols(); ++col) names += text("{}C{}", col > 0 ? csv.separator : "", col + 1);
    file.write(names + '\n');
  }
  write_rows(file, matrix, [&](Index row, std::string& out) {
    for (Index col = 0; col < matrix.cols(); ++col) {
      if (col > 0) out += csv.separator;
      if (matrix.at(row, col) != 0) {
        append_real(out, matrix.at(row, col));
      } else if (!csv.omit_zeros) {
        out += '0';
      }
    }
    out += '\n';
  });
}

void write_triples(AtomicFile& file, const Matrix& matrix) {
  write_rows(file, matrix, [&](Index row, std::string& out) {
    for (Index col = 0; col < matrix.cols(); ++col) {
      if (matrix.at(row, col) == 0) continue;
      out += text("{} {} ", row + 1, col + 1);
      append_real(out, matrix.at(row, col));
      out += '\n';
    }
  });
}

// Adds the matrix's size to the description.
void write_matrix(AtomicFile& file, const Matrix& matrix, Description& description) {
  const Index non_zeros = matrix.size() - std::ranges::count(matrix.cells(), 0.0);
  description.rows = matrix.rows();
  description.cols = matrix.cols();
  description.non_zeros = non_zeros;
  if (description.format == Format::csv) {
    write_csv(file, matrix, description);
    return;
  }
  if (description.format == Format::mm) {
    file.write(
        text("%%MatrixMarket matrix coordinate real general\n{} {} {}\n", matrix.rows(), matrix.cols(), non_zeros));
  } else if (non_zeros == 0) {
    file.write("0 0 0\n");  // SystemDS refuses an empty file
  }
  write_triples(file, matrix);
}

}  // namespace

void write_value(const Value& value, const std::string& path, const Settings& arguments, Context& context) {
  Description description = describe_file(arguments, "`write`");
  description.kind = value.kind();
  std::error_code ignored;  // opening the file reports it
  if (fs::path(path).has_filename()) fs::create_directories(fs::path(path).parent_path(), ignored);
  Output data(path, context);
  std::optional<Output> metadata;
  if (!data.file().is_stream()) metadata.emplace(metadata_path(path), context);

  if (value.is(Kind::matrix)) {
    write_matrix(data.file(), value.matrix(), description);
  } else {
    data.file().write(value.is(Kind::boolean) ? text("{}", value.boolean()) : to_text(value));
  }
  if (metadata) metadata->file().write(metadata_text(description));
  data.publish();
  if (metadata) metadata->publish();
}

}  // namespace fanfold::files
