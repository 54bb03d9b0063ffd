#include <filesystem>

#include "matrix/files/files.h"
#include "matrix/files/formats.h"
#include "matrix/files/input_stream.h"
#include "matrix/files/npy_header.h"
#include "matrix/host.h"
#include "matrix/number_text.h"
#include "matrix/sparse/storage.h"

namespace fanfold::files {
namespace {

template <class Parsed>
Value parsed_scalar(const std::optional<Parsed>& parsed, const TextFile& file, std::string_view needed) {
  if (!parsed) fail<InputError>("{}:1: expected {}, but found {}", file.path, needed, in_quotes(file.content));
  return Value(*parsed);
}

Value read_scalar(const TextFile& file, Kind kind) {
  if (kind == Kind::boolean) return parsed_scalar(parse_boolean(file.content), file, "true or false");
  if (kind == Kind::integer) return parsed_scalar(parse_integer(file.content), file, "an integer");
  if (kind == Kind::real) return parsed_scalar(parse_real(file.content), file, "a number");
  return Value(file.content.substr(0, file.content.find_last_not_of("\r\n") + 1));
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

Matrix read_parquet(std::span<const std::string> paths, ChooseRows choose, const Context& context) {
  for (const std::string& path : paths) {
    if (binary_format_of(path) == Format::parquet) continue;
    const InputStream exists(path);
    fail<InputError>("`{}` {}", path,
                     is_file(path) ? "does not start like a Parquet file" : "is not a plain file, which Parquet needs");
  }
  return host_of(context).read_parquet(paths, choose);
}

Matrix read_text(std::span<const std::string> paths, const Description& description) {
  std::vector<TextFile> parts;
  for (const std::string& path : paths) parts.push_back(read_text_file(path));
  const Format format = description.format.value_or(text_format_of(parts.front()));
  if (format == Format::csv) return read_csv(parts, description);
  if (format == Format::libsvm) return read_libsvm(parts, description);
  return format == Format::mm ? read_matrix_market(parts) : read_triples(parts, description);
}

Matrix read_matrix(std::span<const std::string> paths, const Description& description, const Context& context) {
  const std::optional<Format> format = description.format ? description.format : binary_format_of(paths.front());
  if (!is_binary(format)) return read_text(paths, description);
  return read_binary(paths, *format, [](Index rows, Index /*cols*/) { return RowRange{0, rows}; }, context);
}

}  // namespace

// A pipe would not give its first bytes a second time.
std::optional<Format> binary_format_of(const std::string& path) {
  std::string start(kNpyMagic.size(), '\0');
  if (is_file(path)) InputStream(path).read(start);
  if (start == kNpyMagic) return Format::npy;
  return start.starts_with("PAR1\x15") ? std::optional(Format::parquet) : std::nullopt;
}

Format text_format_of(const TextFile& file) {
  return trimmed(file.content).starts_with("%%") ? Format::mm : Format::text;
}

Matrix read_binary(std::span<const std::string> paths, Format format, ChooseRows choose, const Context& context) {
  if (format == Format::parquet) return read_parquet(paths, choose, context);
  if (paths.size() > 1) fail<InputError>("a .npy matrix is one file, but `{}` has others beside it", paths.front());
  return read_npy(paths.front(), choose);
}

Value read_alone(const std::string& path, const Description& description, const Context& context) {
  const std::vector<std::string> parts = part_paths(path);
  if (description.kind != Kind::matrix) {
    if (parts.size() > 1) fail<InputError>("a scalar is one file, but `{}` holds {}", path, parts.size());
    if (is_binary(description.format)) fail<InputError>("`{}` can be read only as a matrix; use as.scalar", path);
    return read_scalar(read_text_file(parts.front()), description.kind);
  }
  return sparse::compressed_if_sparse(read_matrix(parts, description, context));
}

Value read_value(const std::string& path, const Settings& arguments, const Context& context) {
  const Description description = describe_input(path, arguments);
  Value value = (context.ranks != nullptr ? read_on_ranks : read_alone)(path, description, context);
  if (!value.is(Kind::matrix)) return value;
  const Matrix& matrix = value.matrix();
  const Index rows = description.rows.value_or(matrix.rows());
  const Index cols = description.cols.value_or(matrix.cols());
  if (rows != matrix.rows() || cols != matrix.cols()) {
    fail<InputError>("`{}` holds a {} matrix, but `rows` and `cols`, given to `read` or in the .mtd file, say {}x{}",
                     path, matrix.shape_text(), rows, cols);
  }
  return value;
}

}  // namespace fanfold::files
