#include "matrix/files/files.h"
#include "matrix/files/formats.h"
#include "matrix/number_text.h"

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

Matrix read_matrix(std::span<const TextFile> parts, const Description& description) {
  const bool has_banner = trimmed(parts.front().content).starts_with("%%");
  const Format format = description.format.value_or(has_banner ? Format::mm : Format::text);
  if (format == Format::csv) return read_csv(parts, description);
  return format == Format::mm ? read_matrix_market(parts) : read_triples(parts, description);
}

}  // namespace

Value read_value(const std::string& path, const Settings& arguments) {
  const Description description = describe_input(path, arguments);
  const std::vector<TextFile> parts = read_parts(path);
  if (description.kind != Kind::matrix) {
    if (parts.size() > 1) fail<InputError>("a scalar is one file, but `{}` holds {}", path, parts.size());
    return read_scalar(parts.front(), description.kind);
  }
  Matrix matrix = read_matrix(parts, description);
  const Index rows = description.rows.value_or(matrix.rows());
  const Index cols = description.cols.value_or(matrix.cols());
  if (rows != matrix.rows() || cols != matrix.cols()) {
    fail<InputError>("`{}` holds a {} matrix, but `rows` and `cols`, given to `read` or in the .mtd file, say {}x{}",
                     path, matrix.shape_text(), rows, cols);
  }
  return matrix;
}

}  // namespace fanfold::files
