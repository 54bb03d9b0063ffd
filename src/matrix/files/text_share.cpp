#include "matrix/files/text_share.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "matrix/files/input_stream.h"
#include "matrix/split/operators.h"

namespace fanfold::files {
namespace {

using sparse::Triple;

bool is_data(std::string_view line) {
  const std::size_t first = line.find_first_not_of(" \t\r");
  return first != std::string_view::npos && line[first] != '%' && line[first] != '\xEF';  // as a byte order mark starts
}

// Where the second line of data that starts after `offset` does, or else the file's end.
std::uint64_t cut_after(const std::string& path, std::uint64_t offset, std::uint64_t size) {
  if (offset == 0 || offset >= size) return std::min(offset, size);
  InputStream file(path);
  file.seek(offset);
  std::array<char, 1 << 12> buffer{};
  std::string start_of_line = "%";  // the line in which the offset falls does not count
  std::uint64_t line_offset = offset;
  int data_lines = 0;
  while (const std::size_t count = file.read(buffer)) {
    for (const char byte : std::span(buffer).first(count)) {
      ++offset;
      if (byte == '\n') {
        start_of_line.clear();
        line_offset = offset;
      } else if (start_of_line.empty() && byte != ' ' && byte != '\t' && byte != '\r') {
        start_of_line = byte;
        if (is_data(start_of_line) && ++data_lines == 2) return line_offset;
      }
    }
  }
  return size;
}

std::vector<TextFile> read_slices(const split::Ranks& ranks, std::span<const std::string> paths) {
  std::vector<Index> sizes;
  for (const std::string& path : paths) sizes.push_back(static_cast<Index>(InputStream(path).size().value_or(0)));
  const Index all = std::reduce(sizes.begin(), sizes.end());
  const auto start_of = [&](int rank) { return rank == ranks.count() ? all : all / ranks.count() * rank; };
  std::vector<TextFile> slices;
  Index first = 0;
  for (std::size_t i = 0; i < paths.size(); first += sizes[i++]) {
    const RowRange bytes =
        RowRange{start_of(ranks.own()) - first, start_of(ranks.own() + 1) - first}.within({0, sizes[i]});
    if (bytes.count() == 0) continue;
    const std::uint64_t begin = cut_after(paths[i], bytes.begin, sizes[i]);
    const std::uint64_t end = cut_after(paths[i], bytes.end, sizes[i]);
    if (begin < end) slices.push_back(read_text_slice(paths[i], begin, end));
  }
  return slices;
}

// Tells a slice that goes on with a file how many of its lines the ranks before have.
void number_lines(split::Ranks& ranks, std::vector<TextFile>& slices) {
  const bool starts_a_file = std::ranges::any_of(slices, &TextFile::starts_file);
  const std::array<Index, 2> own{slices.empty() ? 0 : std::ranges::count(slices.back().content, '\n'),
                                 starts_a_file ? 1 : 0};
  const std::vector<Index> all = ranks.all_gather(own);
  if (slices.empty() || slices.front().starts_file) return;
  for (std::size_t rank = ranks.own(); rank-- > 0;) {
    slices.front().lines_before += all[2 * rank];
    if (all[(2 * rank) + 1] != 0) break;
  }
}

// The slices' lines up to the first of data. Gives whether there is one.
bool append_head(std::span<const TextFile> slices, std::string& head) {
  for (const TextFile& slice : slices) {
    for (Lines lines(slice); lines.next();) {
      head.append(lines.line()).push_back('\n');
      if (is_data(lines.line())) return true;
    }
  }
  return false;
}

}  // namespace

TextShare::TextShare(split::Ranks& all, std::span<const std::string> paths) : ranks(all), last_path(paths.back()) {
  with_first_error(ranks, [&] { slices = read_slices(ranks, paths); });
  number_lines(ranks, slices);
  std::string own_head;
  const std::vector<Index> have_data = ranks.all_gather(Index{append_head(slices, own_head) ? 1 : 0});
  const auto holder = std::ranges::find(have_data, 1) - have_data.begin();
  if (holder == ranks.count()) return;
  holds_head = holder == ranks.own();
  head.path = paths.front();
  for (const std::string& part : ranks.all_gather(std::string_view(ranks.own() <= holder ? own_head : "")))
    head.content += part;
}

void with_first_error(split::Ranks& ranks, FunctionRef<void()> work) {
  std::string own;
  try {
    work();
  } catch (const InputError& error) {
    own = error.what();
  }
  for (const std::string& message : ranks.all_gather(std::string_view(own))) {
    if (!message.empty()) throw InputError(message);
  }
}

RunningTotal::RunningTotal(split::Ranks& ranks, Index own) {
  const std::vector<Index> each = ranks.all_gather(own);
  before = std::reduce(each.begin(), each.begin() + ranks.own());
  all = std::reduce(each.begin(), each.end());
}

Matrix from_shared_triples(split::Ranks& ranks, Index rows, Index cols, std::vector<Triple> triples,
                           bool* has_repeats) {
  const bool is_split = ranks.splits(rows, cols);
  const std::vector<RowRange> wanted =
      is_split ? ranks.rows_of_each(rows) : std::vector(ranks.count(), RowRange{0, rows});
  const auto owner = [&](const Triple& triple) {
    return std::ranges::upper_bound(wanted, triple.row, {}, &RowRange::end) - wanted.begin();
  };
  if (!std::ranges::is_sorted(triples, {}, owner)) std::ranges::stable_sort(triples, {}, owner);

  std::vector<std::string_view> outgoing;
  std::vector<Index> counts;
  for (int rank = 0; rank < ranks.count(); ++rank) {
    const auto sent = std::ranges::equal_range(triples, is_split ? rank : 0, {}, owner);
    outgoing.push_back(split::bytes_of(sent.data(), std::ssize(sent)));
    counts.push_back(std::ssize(sent));
  }
  const std::vector<Index> all_counts = ranks.all_gather(counts);
  for (int rank = 0; rank < ranks.count(); ++rank) counts[rank] = all_counts[(rank * ranks.count()) + ranks.own()];
  std::vector<Triple> arrived(std::reduce(counts.begin(), counts.end()));
  std::vector<std::span<char>> places;
  for (Triple* next = arrived.data(); const Index count : counts)
    places.push_back(split::room_of(std::exchange(next, next + count), count));
  ranks.exchange(outgoing, places);
  triples = std::vector<Triple>();

  bool repeats = false;
  Matrix matrix = split::made_by_rows(is_split ? &ranks : nullptr, rows, [&](RowRange own) {
    for (Triple& triple : arrived) {
      triple.row -= own.begin;
      if (triple.row < 0 || triple.row >= own.count() || triple.col < 0 || triple.col >= cols)
        split::out_of_step(ranks.own());
    }
    return sparse::from_triples(own.count(), cols, arrived, [&](Index /*place*/) { repeats = true; });
  });
  if (has_repeats != nullptr) *has_repeats = ranks.sum(repeats ? 1 : 0) > 0;
  return matrix;
}

}  // namespace fanfold::files
