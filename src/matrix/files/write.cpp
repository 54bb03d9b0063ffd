#include <algorithm>
#include <filesystem>
#include <system_error>

#include "base/atomic_file.h"
#include "base/error.h"
#include "matrix/convert.h"
#include "matrix/files/files.h"
#include "matrix/files/formats.h"
#include "matrix/files/write_watcher.h"
#include "matrix/host.h"
#include "matrix/sparse/csr.h"
#include "matrix/split/split.h"

namespace fanfold::files {
namespace {

namespace fs = std::filesystem;

std::string identity_of(const std::string& path) {
  std::error_code unresolved;
  return fs::weakly_canonical(fs::absolute(path, unresolved), unresolved);
}

// A file that replaces an existing one only if the context allows it.
class Output {
 public:
  Output(const std::string& path, Context& context)
      : context_(context),
        file_(path),
        identity_(identity_of(path)),
        may_replace_(context.overwrite || context.files_written.contains(identity_)) {
    if (!may_replace_) AtomicFile::refuse_existing(path);
  }

  AtomicFile& file() { return file_; }

  void publish() {
    if (const auto* watcher = dynamic_cast<const WriteWatcher*>(context_.host)) watcher->will_publish(identity_);
    file_.publish(may_replace_ ? AtomicFile::Existing::replace : AtomicFile::Existing::refuse);
    context_.files_written.insert(identity_);
  }

 private:
  Context& context_;
  AtomicFile file_;
  std::string identity_;
  bool may_replace_;
};

Index count_non_zeros(const Matrix& matrix) {
  if (matrix.is_split()) return matrix.share().ranks.sum(count_non_zeros(matrix.share().local));
  const std::span<const double> stored = (matrix.is_sparse() ? matrix.csr().values : matrix).cells();
  return std::ssize(stored) - std::ranges::count(stored, 0.0);
}

Description describe_output(const Value& value, const std::string& path, const Settings& arguments) {
  Description description = describe_file(arguments, "`write`");
  description.kind = value.kind();
  if (!value.is(Kind::matrix)) {
    if (is_binary(description.format)) fail<InputError>("`{}` can hold only a matrix; use as.matrix", path);
    return description;
  }
  const Matrix& matrix = value.matrix();
  if (matrix.cols() == 0 && (description.format == Format::libsvm || description.format == Format::parquet))
    fail<InputError>("cannot write `{}`: its format cannot hold a matrix with no columns", path);
  description.rows = matrix.rows();
  description.cols = matrix.cols();
  description.non_zeros = count_non_zeros(matrix);
  return description;
}

RowBatches batches_of(const Matrix& matrix, const Description& description) {
  return {matrix, description.format == Format::csv || is_binary(description.format)};
}

void write_files(const Value& value, const std::string& path, const Description& description, Context& context) {
  std::error_code ignored;  // opening the file reports it
  if (fs::path(path).has_filename()) fs::create_directories(fs::path(path).parent_path(), ignored);
  Output data(path, context);
  std::optional<Output> metadata;
  // A binary file needs none, but an old one would contradict it.
  const bool has_metadata = !is_binary(description.format) || fs::exists(metadata_path(path), ignored);
  if (has_metadata && !data.file().is_stream()) metadata.emplace(metadata_path(path), context);

  if (description.format == Format::parquet) {
    host_of(context).write_parquet(batches_of(value.matrix(), description), data.file());
  } else if (value.is(Kind::matrix)) {
    write_matrix(data.file(), batches_of(value.matrix(), description), description);
  } else {
    data.file().write(value.is(Kind::boolean) ? text("{}", value.boolean()) : to_text(value));
  }
  if (metadata) metadata->file().write(metadata_text(description));
  data.publish();
  if (metadata) metadata->publish();
}

}  // namespace

void write_value(const Value& value, const std::string& path, const Settings& arguments, Context& context) {
  const Description description = describe_output(value, path, arguments);
  if (context.ranks == nullptr || context.ranks->is_root()) {
    write_files(value, path, description, context);
  } else {
    if (value.is(Kind::matrix)) batches_of(value.matrix(), description).for_each([](const Matrix&, Index) {});
    context.files_written.insert({identity_of(path), identity_of(metadata_path(path))});
  }
  if (context.ranks != nullptr) context.ranks->barrier();  // so that any rank may read it next
}

}  // namespace fanfold::files
