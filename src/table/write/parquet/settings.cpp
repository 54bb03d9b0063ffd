#include "table/write/parquet/settings.h"

#include <arrow/array/util.h>
#include <arrow/type.h>
#include <parquet/arrow/schema.h>
#include <parquet/properties.h>
#include <parquet/schema.h>

#include <map>

#include "table/status.h"
#include "table/write/encoder.h"
#include "table/write/parquet/column_plan.h"

namespace fanfold::table {
namespace {

using Builder = parquet::WriterProperties::Builder;
using Encoding = ColumnPlan::Encoding;

void set_pages(Builder& builder, std::int64_t rows, const std::optional<Codec>& codec) {
  constexpr std::int64_t kPageRows = std::int64_t{1} << 16;
  // A page is copied twice, which is cheap while it stays in cache. Stronger codecs gain from larger ones.
  const bool is_strong = codec && codec->level != arrow::util::kUseDefaultCompressionLevel;
  builder.data_pagesize(std::int64_t{is_strong ? 1024 : 128} << 10);
  builder.max_rows_per_page(kPageRows)->write_batch_size(kPageRows);
  builder.max_row_group_length(kRowGroupRows)->dictionary_pagesize_limit(kMostDictionaryBytes);
  builder.set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  // An index of single pages would only repeat the footer.
  constexpr std::int64_t kFewestRowsIndexed = std::int64_t{1} << 14;
  if (rows < kFewestRowsIndexed) builder.disable_write_page_index();
  builder.disable_dictionary()->compression(codec ? codec->type : parquet::Compression::SNAPPY);
  if (is_strong) builder.compression_level(codec->level);
}

// Parquet can speak only of flat columns, and what follows a nested one is not in order without it.
std::vector<parquet::SortingColumn> sorting_columns(const TableLayout& layout,
                                                    const parquet::SchemaDescriptor& leaves) {
  std::vector<parquet::SortingColumn> sorting;
  for (const SortedColumn& sorted : layout.sorted_by) {
    const parquet::schema::Node* node = leaves.group_node()->field(sorted.column).get();
    if (!node->is_primitive()) break;
    int leaf = 0;
    while (leaves.GetColumnRoot(leaf) != node) ++leaf;
    sorting.push_back({.column_idx = leaf, .descending = sorted.descending, .nulls_first = false});
  }
  return sorting;
}

std::vector<LeafValues> leaf_values(const arrow::ArrayVector& chunks) {
  std::vector<LeafValues> values;
  for (const auto& chunk : chunks) {
    arrow::ArrayVector leaves = leaves_of(chunk);
    values.resize(leaves.size());
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) values[leaf].append(std::move(leaves[leaf]));
  }
  return values;
}

int integer_bytes(const parquet::ColumnDescriptor& leaf) {
  if (leaf.physical_type() == parquet::Type::INT32) return 4;
  return leaf.physical_type() == parquet::Type::INT64 ? 8 : 0;
}

}  // namespace

ParquetSettings choose_settings(const TableLayout& layout, std::int64_t rows, const std::optional<Codec>& codec,
                                const RowGroup& first, bool is_last) {
  std::shared_ptr<parquet::SchemaDescriptor> leaves;
  check(parquet::arrow::ToParquetSchema(layout.schema.get(), *parquet::default_writer_properties(), &leaves),
        kCannotWrite);
  Builder builder;
  set_pages(builder, rows, codec);
  builder.set_sorting_columns(sorting_columns(layout, *leaves));

  // The library knows a leaf by its dotted path, which a column `a.b` shares with member `b` of a struct `a`.
  std::vector<std::string> paths;
  std::map<std::string, int> uses;
  for (int leaf = 0; leaf < leaves->num_columns(); ++leaf) {
    ++uses[paths.emplace_back(leaves->Column(leaf)->path()->ToDotString())];
  }
  for (int column = 0, leaf = -1; column < std::ssize(first); ++column) {
    for (const LeafValues& values : leaf_values(first[column])) {
      const std::string& path = paths.at(++leaf);
      if (uses[path] > 1) continue;
      const ColumnPlan plan = plan_column(values, integer_bytes(*leaves->Column(leaf)));
      if (plan.encoding == Encoding::dictionary) builder.enable_dictionary(path);
      if (plan.encoding == Encoding::delta) builder.encoding(path, parquet::Encoding::DELTA_BINARY_PACKED);
      // In later row groups a dictionary may overflow, and strings may be of any length.
      const bool may_grow = !is_last && (plan.encoding == Encoding::dictionary || values.type().bit_width() <= 0);
      if (!codec && !plan.snappy_pays && !may_grow) builder.compression(path, parquet::Compression::UNCOMPRESSED);
    }
  }
  return {leaves, builder.build()};
}

}  // namespace fanfold::table
