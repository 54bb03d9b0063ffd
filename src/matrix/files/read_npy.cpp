// NumPy's .npy files, in versions 1 to 3.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "matrix/copy.h"
#include "matrix/files/formats.h"
#include "matrix/files/input_stream.h"
#include "matrix/files/npy_header.h"
#include "matrix/number_text.h"

namespace fanfold::files {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Stored>
void convert(const char* bytes, std::span<double> cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, bytes + (i * sizeof stored), sizeof stored);
    cells[i] = static_cast<double>(stored);
  }
}

void convert_booleans(const char* bytes, std::span<double> cells) {
  std::transform(bytes, bytes + cells.size(), cells.begin(), [](char byte) { return byte != 0 ? 1.0 : 0.0; });
}

struct CellType {
  std::string_view code;
  Index bytes;
  void (*convert)(const char* bytes, std::span<double> cells);
};

template <class Stored>
constexpr CellType cell_type(std::string_view code) {
  return {code, sizeof(Stored), convert<Stored>};
}

constexpr std::array kCellTypes{
    CellType{"b1", 1, convert_booleans}, cell_type<std::int8_t>("i1"),   cell_type<std::int16_t>("i2"),
    cell_type<std::int32_t>("i4"),       cell_type<std::int64_t>("i8"),  cell_type<std::uint8_t>("u1"),
    cell_type<std::uint16_t>("u2"),      cell_type<std::uint32_t>("u4"), cell_type<std::uint64_t>("u8"),
    cell_type<_Float16>("f2"),           cell_type<float>("f4"),         cell_type<double>("f8"),
    cell_type<long double>("f16"),
};

const CellType& cell_type_of(const NpyHeader& header, const std::string& path) {
  std::string_view code = header.type;
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const auto* type = std::ranges::find(kCellTypes, code, &CellType::code);
  if (type != kCellTypes.end()) return *type;
  fail<InputError>("`{}` holds cells of the type {}, but a matrix takes only booleans, integers and real numbers", path,
                   in_quotes(header.type));
}

NpyHeader read_header(InputStream& file, const std::string& path) {
  constexpr std::uint32_t kLongestHeader = 1U << 20U;
  const auto next = [&](std::size_t count) {
    std::string bytes(count, '\0');
    if (file.read(bytes) < count) fail<InputError>("`{}` ends within its header", path);
    return bytes;
  };
  std::string magic(kNpyMagic.size(), '\0');
  file.read(magic);
  if (magic.starts_with("PK\x03\x04")) fail<InputError>("`{}` is a zip archive, as .npz files are; unpack it", path);
  if (magic != kNpyMagic) fail<InputError>("`{}` does not start like a .npy file", path);
  const int version = static_cast<unsigned char>(next(2).front());
  if (version < 1 || version > 3)
    fail<InputError>("`{}` is in version {} of the .npy format, not 1 to 3", path, version);

  const std::string length_bytes = next(version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kLongestHeader) fail<InputError>("`{}` is damaged: its header claims {} bytes", path, length);
  return NpyHeader::parse(next(length), path);
}

// In the file's order. False if it ends too soon.
bool read_cells(InputStream& file, const CellType& type, bool big_endian, std::span<double> cells) {
  constexpr std::size_t kCellsAtOnce = std::size_t{1} << 14U;
  std::string bytes;
  while (!cells.empty()) {
    const std::size_t count = std::min(kCellsAtOnce, cells.size());
    bytes.resize(count * type.bytes);
    if (file.read(bytes) < bytes.size()) return false;
    for (auto cell = bytes.begin(); big_endian && cell != bytes.end(); cell += type.bytes)
      std::reverse(cell, cell + type.bytes);
    type.convert(bytes.data(), cells.first(count));
    cells = cells.subspan(count);
  }
  return true;
}

}  // namespace

Matrix read_npy(const std::string& path, ChooseRows choose) {
  InputStream file(path);
  const NpyHeader header = read_header(file, path);
  const CellType& type = cell_type_of(header, path);
  if (header.shape.size() > 2)
    fail<InputError>("`{}` holds an array of {} dimensions, but a matrix has 2", path, header.shape.size());
  const Index rows = header.shape.empty() ? 1 : header.shape[0];
  const Index cols = header.shape.size() == 2 ? header.shape[1] : 1;

  const auto reject_as_short = [&] { fail<InputError>("`{}` ends before its {}x{} cells do", path, rows, cols); };
  // Checked first, so that a damaged shape asks for no memory.
  const double bytes = static_cast<double>(rows) * static_cast<double>(cols) * static_cast<double>(type.bytes);
  if (const auto size = file.size(); size && static_cast<double>(*size) < bytes) reject_as_short();
  const RowRange wanted = choose(rows, cols);
  const bool is_part = wanted.count() < rows;
  Matrix stored =
      header.fortran_order ? Matrix::uninitialized(cols, wanted.count()) : Matrix::uninitialized(wanted.count(), cols);
  const std::span cells(stored.mutable_data(), static_cast<std::size_t>(stored.size()));
  // Some rows of a file that goes column by column are a run of cells in each.
  const Index runs = is_part && header.fortran_order ? cols : 1;
  const std::uint64_t start = is_part ? file.position() : 0;
  for (Index run = 0; run < runs; ++run) {
    if (is_part)
      file.seek(start + ((header.fortran_order ? (run * rows) + wanted.begin : wanted.begin * cols) * type.bytes));
    const std::size_t count = cells.size() / runs;
    if (!read_cells(file, type, header.type.starts_with('>'), cells.subspan(run * count, count))) reject_as_short();
  }
  if (is_part) file.seek(start + (rows * cols * type.bytes));
  if (std::array<char, 1> more{}; file.read(more) > 0)
    fail<InputError>("`{}` goes on after its {}x{} cells; save one array to a file", path, rows, cols);
  return header.fortran_order ? transposed(std::move(stored)) : std::move(stored);
}

}  // namespace fanfold::files
