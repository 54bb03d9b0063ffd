// The shuffle's exchange, from its messages to the columns of the rows that it has stored.
#include <arrow/array.h>
#include <arrow/json/from_string.h>

#include "base/memory.h"
#include "shuffle/exchange.h"
#include "table/keys/codec.h"
#include "table/rows/row_codec.h"
#include "table/status.h"
#include "targets/entries.h"
#include "targets/peers.h"

namespace fanfold::fuzz {
namespace {

using Samples = std::vector<std::pair<std::shared_ptr<arrow::DataType>, std::string>>;

constexpr std::uint32_t kPartitions = 2;

// A table of one row.
struct Columns {
  explicit Columns(const Samples& samples) {
    for (const auto& [type, json] : samples) {
      fields.push_back(arrow::field("c", type));
      arrays.push_back(table::checked(arrow::json::ArrayFromJSONString(type, "[" + json + "]")));
    }
  }

  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
};

struct Rows {
  Rows(const Samples& key, const Samples& payload) : keys(key), values(payload) {}

  [[nodiscard]] bool is_whole(shuffle::Record record) const {
    return key_codec.is_whole(layout.key(record)) && codec.is_whole(record, layout.tail(record));
  }

  void unpack(shuffle::Record record) const {
    // A long number may truly stand for millions of nulls.
    const std::string_view tail = layout.tail(record);
    if (std::ranges::adjacent_find(tail, [](char one, char next) { return (one & next) < 0; }) != tail.end()) return;
    const char* const start = tail.data();
    for (const auto& column : codec.unpack({&record, 1}, {&start, codec.has_tail() ? 1U : 0U}))
      expect(column->Validate().ok(), "a column is well formed");
    static_cast<void>(key_codec.describe(layout.key(record)));
  }

  [[nodiscard]] std::string record() const {
    table::EncodedKeys encoded;
    key_codec.encode(keys.arrays, 1, encoded);
    table::RowPacker packer(codec);
    packer.begin(values.arrays, 1);
    std::string head(codec.head_bytes(), '\0');
    std::string tail(codec.has_tail() ? packer.tail_sizes()[0] : 0, '\0');
    std::array<char*, 2> places{head.data(), tail.data()};
    packer.write(0, {places.data(), 1}, {&places[1], codec.has_tail() ? 1U : 0U});
    const auto sized = [&](std::string_view field) {
      return (layout.has_fixed_width() ? "" : bytes_of(static_cast<std::uint32_t>(field.size()))) + std::string(field);
    };
    return head + sized(encoded[0]) + sized(tail);
  }

  Columns keys;
  Columns values;
  table::KeyCodec key_codec{keys.fields};
  table::RowCodec codec{values.fields};
  shuffle::RecordLayout layout{codec.head_bytes(), key_codec.width(), 0, codec.has_tail() ? table::kVariableWidth : 0};
};

const Rows& rows_of_kind(bool is_fixed) {
  using arrow::field;
  static const Rows fixed({{arrow::int32(), "1"}, {arrow::float32(), "null"}},
                          {{arrow::float64(), "2"}, {arrow::boolean(), "true"}});
  static const Rows nested(
      {{arrow::utf8(), R"("k")"}, {arrow::boolean(), "true"}},
      {{arrow::utf8_view(), R"("text")"},
       {arrow::large_list(arrow::utf8()), R"(["a", null])"},
       {arrow::struct_({field("a", arrow::boolean()), field("b", arrow::fixed_size_list(arrow::int16(), 2))}),
        "[true, [1, 2]]"},
       {arrow::list(arrow::dense_union({field("a", arrow::int8()), field("b", arrow::null())})),
        "[[0, 1], [1, null]]"}});
  return is_fixed ? fixed : nested;
}

// The first byte chooses the kind of rows.
void run(std::string_view input) {
  const Rows& rows = rows_of_kind(take<char>(input) % 2 == 0);
  ScriptedPeers peers(0, input);
  shuffle::ChunkStore store({0, kPartitions}, kMiB / 4, ".", 1);
  ScriptedPeers::until_the_end([&] {
    const shuffle::ChunkAssembler assembler(store, rows.layout, std::bind_front(&Rows::is_whole, &rows));
    shuffle::Exchange(peers, 0, assembler, kMiB).finish();
  });
  store.seal();
  for (std::uint32_t partition = 0; partition < kPartitions; ++partition) {
    for (const shuffle::Extent& extent : store.extents(partition)) {
      shuffle::Record record = extent.memory;
      for (std::uint64_t row = 0; record != nullptr && row < extent.volume.rows; ++row)
        rows.unpack(std::exchange(record, rows.layout.next(record)));
    }
  }
}

Seeds seeds() {
  using Header = std::array<std::uint64_t, 4>;  // the kind, the credit, and the chunks and rows in all
  Seeds seeds;
  for (const char kind : {'\0', '\1'}) {
    const std::string record = rows_of_kind(kind == 0).record();
    const std::uint64_t table = shuffle::Chunk::table_bytes(kPartitions);
    const std::uint64_t bytes = table + record.size();
    const std::string start = bytes_of(shuffle::ChunkAssembler::Start{{0, 1}, bytes});
    const std::array<shuffle::Volume, 3> marks{{{table, 0}, {table, 0}, {bytes, 1}}};
    seeds.push_back(kind + joined({sent_by(0, bytes_of(Header{1}) + start + bytes_of(marks)),
                                   sent_by(0, bytes_of(Header{1}) + record), sent_by(0, bytes_of(Header{2, 0, 1, 1})),
                                   sent_by(1, bytes_of(Header{2, 64}))}));
  }
  return seeds;
}

}  // namespace

Entry chunk_exchange() { return {'x', run, seeds}; }

}  // namespace fanfold::fuzz
