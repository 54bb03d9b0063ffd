#include "jobs/apply/output.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <ranges>

#include "base/error.h"
#include "base/parallel.h"
#include "fanfold/trace.h"
#include "jobs/apply/carried_rows.h"
#include "jobs/apply/metadata.h"
#include "jobs/common/record_batches.h"
#include "table/keys/hash.h"
#include "table/memory/own_copy.h"

namespace fanfold::jobs {
namespace {

const trace::Name kPart("finish partition");

constexpr std::int64_t kInputRowsPerFile = std::int64_t{1} << 20;
constexpr std::int64_t kMostParts = 1024;

// The rows at which stretches of the input start. Those of a single file are short, because they only share out the
// work. Those of a folder must not depend on how a table in memory was cut into blocks.
std::vector<std::int64_t> cut_into_parts(const table::Scan& input, bool is_in_memory, bool is_folder) {
  const std::int64_t least_rows =
      std::max(is_folder ? kInputRowsPerFile : 2 * table::kBatchRows, input.rows() / kMostParts);
  std::vector<std::int64_t> first_rows{0};
  if (is_in_memory && is_folder) {
    while (first_rows.back() + least_rows < input.rows()) first_rows.push_back(first_rows.back() + least_rows);
    return first_rows;
  }
  for (std::int64_t piece = 1; piece < input.piece_count(); ++piece) {
    if (input.first_row(piece) - first_rows.back() >= least_rows) first_rows.push_back(input.first_row(piece));
  }
  return first_rows;
}

// The pieces that have any of the rows from `begin` to before `end`.
void read_pieces(const table::Scan& input, std::int64_t begin, std::int64_t end, table::Scan::Consume consume) {
  const auto pieces = std::views::iota(std::int64_t{0}, input.piece_count());
  const auto later =
      std::ranges::partition_point(pieces, [&](std::int64_t at) { return input.first_row(at) <= begin; });
  for (auto piece = std::max<std::int64_t>(later - pieces.begin() - 1, 0);
       piece < input.piece_count() && input.first_row(piece) < end; ++piece) {
    input.read(piece, consume);
  }
}

Shape shape_for(const ApplyOptions& options, const table::OutputForm& destination) {
  if (!options.per_row.empty()) return Shape::per_row;
  if (!options.long_returns.empty()) return Shape::long_rows;
  return options.wide || destination.is_text() ? Shape::wide : Shape::lists;
}

}  // namespace

// Turns the results of one part after another into batches.
class Output::Writing {
 public:
  Writing(const Output& output, const Tally& tally)
      : output_(output),
        columns_(columns_of_shape(output.shape_, output.leading_fields(), output.call_, output.time_axis_, tally,
                                  output.reporter_.warn())) {
    constexpr std::size_t kMostCells = std::size_t{1} << 20;
    arrow::FieldVector fields = output.leading_fields();
    for (const ResultColumn& column : columns_) fields.push_back(column.field);
    schema_ = arrow::schema(fields, arrow::key_value_metadata({kMetadataKey}, {output.description_}));
    batch_rows_ = std::clamp<std::size_t>(kMostCells / columns_.size(), 1, shuffle::CopiedRecords::kMostRows);
  }

  [[nodiscard]] const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  void write_groups(shuffle::PartitionReader& reader, table::TableWriter& writer, int lanes) const {
    write_records(reader, writer, lanes, batch_rows_,
                  [&](std::span<const shuffle::Record> records) { return batch_of_groups(records); });
  }

  void emit_groups(shuffle::PartitionReader& reader, OrderedWriter::Emit emit) const {
    for (shuffle::CopiedRecords batch(batch_rows_); next_batch(reader, batch);) emit(batch_of_groups(batch.records()));
  }

  void emit_rows(std::uint32_t part, std::optional<CarriedRows>& carried, shuffle::PartitionReader& reader,
                 OrderedWriter::Emit emit) const {
    const table::Scan& input = *output_.whole_input_;
    const std::vector<std::int64_t>& starts = output_.routing_.first_rows;
    const std::int64_t end = part + 1 < starts.size() ? starts[part + 1] : input.rows();
    const auto join = [&](std::int64_t first_row, const arrow::ArrayVector& columns) {
      const auto step = static_cast<std::int64_t>(batch_rows_);
      const std::int64_t beyond = std::min(columns.front()->length(), end - first_row);
      for (std::int64_t first = std::max<std::int64_t>(starts[part] - first_row, 0); first < beyond; first += step) {
        arrow::ArrayVector slices;
        for (const auto& column : columns) {
          slices.push_back(column->Slice(first, std::min(step, beyond - first)));
          // The caller may change its table later, and a writer must not count all of it as waiting.
          if (output_.input_is_in_memory_ && !carried) slices.back() = table::own_copy(slices.back());
        }
        emit(join_with_results(first_row + first, std::move(slices), reader));
      }
    };
    carried ? carried->read(part, join) : read_pieces(input, starts[part], end, join);
  }

 private:
  [[nodiscard]] BatchPointer batch_of_groups(std::span<const shuffle::Record> records) const {
    const shuffle::RecordLayout& layout = output_.routing_.layout;
    ResultDecoder decoder(output_.call_.kept_outputs().size(), records.size());
    std::vector<std::string_view> keys;
    for (const shuffle::Record record : records) {
      keys.push_back(layout.key(record));
      decoder.add(layout.tail(record), static_cast<std::int64_t>(table::load_word(record)));
    }
    return complete(output_.key_codec_.decode(keys), decoder.results());
  }

  // The reader has a record for each row that was not dropped, in order.
  BatchPointer join_with_results(std::int64_t first_row, arrow::ArrayVector columns,
                                 shuffle::PartitionReader& reader) const {
    const std::int64_t rows = columns.front()->length();
    ResultDecoder decoder(output_.call_.kept_outputs().size(), rows);
    std::deque<shuffle::CopiedRecords> copies;
    std::int64_t row = first_row;
    while (row < first_row + rows) {
      std::span<const shuffle::Record> records = reader.peek();
      const auto is_within = [&](shuffle::Record record) { return ResultRouting::row_of(record) < first_row + rows; };
      records = records.first(std::min<std::size_t>(records.size(), first_row + rows - row));
      if (!records.empty() && !is_within(records.back())) {
        records = {records.begin(), std::ranges::partition_point(records, is_within)};
      }
      if (records.empty()) break;
      // The reader may reuse its memory for the next ones, and copies are read again from cache.
      shuffle::CopiedRecords& copy = copies.empty() ? copies.emplace_back() : copies.back();
      const std::size_t taken = copy.append(records, reader.layout());
      if (taken < records.size()) copies.emplace_back();
      for (const shuffle::Record record : copy.records().last(taken)) {
        if (ResultRouting::row_of(record) < row) refuse_damaged_result();
        for (; row < ResultRouting::row_of(record); ++row) decoder.add({}, 0);
        decoder.add(reader.layout().tail(record), 0);
        ++row;
      }
      reader.skip(taken);
    }
    for (; row < first_row + rows; ++row) decoder.add({}, 0);
    return complete(std::move(columns), decoder.results());
  }

  [[nodiscard]] BatchPointer complete(arrow::ArrayVector leading, std::span<const GroupResult> results) const {
    output_.rank_.throw_if_stopped();
    for (const ResultColumn& column : columns_) leading.push_back(column.build(results));
    output_.reporter_.progress().advance(std::ssize(results));
    return arrow::RecordBatch::Make(schema_, std::ssize(results), std::move(leading));
  }

  const Output& output_;
  std::vector<ResultColumn> columns_;
  std::shared_ptr<arrow::Schema> schema_;
  std::size_t batch_rows_;
};

Output::Output(RankDestination& destination, table::Dataset& dataset, const ApplyInput& input, const Call& call,
               const ApplyOptions& options, TableRank& rank)
    : destination_(destination),
      key_codec_(input.key_codec()),
      time_axis_(input.time_axis()),
      call_(call),
      rank_(rank),
      reporter_(rank.reporter()),
      shape_(shape_for(options, destination)),
      description_(describe_as_json(call, options, shape_)),
      input_is_in_memory_(dataset.is_in_memory()),
      input_is_spread_(dataset.is_spread()) {
  if (shape_ == Shape::per_row) {
    std::vector<table::ColumnRequest> all;
    for (const std::string& name : dataset.column_names()) all.push_back({name, table::Reading::exact});
    whole_input_ = dataset.scan(all);
    if (whole_input_->rows() != input.rows()) fail<InputError>("the input changed while it was being read");
    routing_ = ResultRouting::by_row(cut_into_parts(*whole_input_, input_is_in_memory_, destination.is_folder()));
  } else {
    const std::int64_t files = destination.is_folder() ? std::min(input.rows() / kInputRowsPerFile, kMostParts) : 1;
    const auto route = shape_ == Shape::long_rows ? ResultRouting::by_key_and_position : ResultRouting::by_key;
    routing_ = route(key_codec_.width(), std::bit_ceil<std::uint32_t>(files));
  }
  destination.check_can_hold(*Writing(*this, Tally(call.kept_outputs().size())).schema());
}

const arrow::FieldVector& Output::leading_fields() const {
  return whole_input_ ? whole_input_->fields() : key_codec_.fields();
}

std::int64_t Output::rows(const Tally& tally) const {
  if (whole_input_) return whole_input_->rows();
  return shape_ == Shape::long_rows ? tally.rows.long_rows : tally.counts.groups;
}

void Output::write(shuffle::ChunkStore& store, const Tally& tally) const {
  Budget budget = rank_.budget_of_process();
  std::optional<CarriedRows> carried;
  if (whole_input_ && input_is_spread_) {
    budget.memory /= 2;
    carried.emplace(*whole_input_, routing_, destination_.all_to_first_rank(), budget, rank_);
  }
  const shuffle::PartitionRange range = store.range();
  if (range.size() == 0) return;
  const Writing writing(*this, tally);
  const table::TableLayout layout{
      .schema = writing.schema(),
      .row_group_bytes = row_group_bytes(rank_.memory_of_job(), writing.schema()->num_fields())};
  const std::int64_t rows = this->rows(tally);
  const std::int64_t files = destination_.has_part_files() ? routing_.parts : 1;

  // The parts of a single file share its writer, and each keeps batches that wait for their turn.
  // While one thread encodes a row group, the others can get the next one ready.
  const bool takes_turns = !destination_.has_part_files() && (whole_input_ || destination_.is_folder());
  const std::size_t parked_bytes = takes_turns ? std::min(budget.memory / 8, 2 * layout.row_group_bytes) : 0;
  const std::size_t memory = (budget.memory - parked_bytes) / std::min<std::int64_t>(budget.ranks_in_process, files);
  const std::size_t waiting_bytes = memory / 8 / thread_count();
  const std::size_t writer_bytes = destination_.writer_bytes(layout, layout.row_group_bytes);
  const WritingShares shares =
      share_for_writing(store, budget.with(memory),
                        writer_bytes + (whole_input_ ? whole_input_->reader_bytes() + waiting_bytes : 0), true);
  reporter_.add_spill(spilled_from(store));
  std::vector<shuffle::PartitionReader> readers;
  for (int worker = 0; worker < shares.workers; ++worker) {
    readers.emplace_back(routing_.layout, shuffle::SortKey::Field::key, shares.reader_memory, budget.spill_folder);
  }

  std::optional<table::TableWriter> whole;
  std::optional<OrderedWriter> ordered;
  if (!destination_.has_part_files())
    ordered.emplace(whole.emplace(destination_.open_whole(layout, rows, range)), waiting_bytes, parked_bytes);
  parallel_for_on_workers(range.size(), shares.workers, [&](std::int64_t turn, int worker) {
    const std::uint32_t part = range.first + turn;
    const trace::Scope finishing(kPart, part);
    shuffle::PartitionReader& reader = readers[worker];
    const auto open = [&]() -> auto& { return reader.open(store.extents(part)), reader; };
    if (takes_turns) {
      const auto label = destination_.is_folder() ? std::optional(part) : std::nullopt;
      ordered->write_part(turn, label, [&](OrderedWriter::Emit emit) {
        whole_input_ ? writing.emit_rows(part, carried, open(), emit) : writing.emit_groups(open(), emit);
      });
    } else if (whole) {
      writing.write_groups(open(), *whole, shares.lanes);
    } else {
      table::TableWriter writer = destination_.open_part(table::part_stem(part), layout, rows / files);
      if (whole_input_) {
        writing.emit_rows(part, carried, open(), [&](BatchPointer batch) { writer.write(std::move(batch)); });
      } else {
        writing.write_groups(open(), writer, shares.lanes);
      }
      writer.finish();
    }
    store.release(part);
  });
  if (whole) whole->finish();
  for (const shuffle::PartitionReader& reader : readers) reporter_.add_spill(reader);
}

}  // namespace fanfold::jobs
