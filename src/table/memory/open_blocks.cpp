#include "table/memory/open_blocks.h"

#include <arrow/array/array_base.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "base/control_scope.h"
#include "base/parallel.h"
#include "table/scan/batch_size.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

// All that ranks know of a block that another holds.
struct Listed {
  std::shared_ptr<arrow::Schema> schema;
  std::uint64_t bytes = 0;
  std::optional<int> holder;
  std::shared_ptr<const Block> block;  // if it is here
};
using Listing = std::map<std::int64_t, Listed>;

class BlockSource : public Source {
 public:
  explicit BlockSource(Listed listed) : listed_(std::move(listed)) {}

  [[nodiscard]] Survey survey(std::span<const Column> columns) const override {
    return survey_with(columns, pieces_of(columns));
  }

  [[nodiscard]] std::string survey_some(std::span<const Column> columns, std::size_t /*first*/, std::size_t /*count*/,
                                        Crew& /*crew*/) const override {
    return std::string(WireWriter().put_array<Piece>(pieces_of(columns)).bytes());
  }

  [[nodiscard]] Survey finish_survey(std::span<const Column> columns, std::span<const WireReader> told) const override {
    if (!listed_.holder) return survey(columns);
    if (told.size() != 1) malformed(*listed_.holder);
    WireReader reader = told.front();
    std::vector<Piece> pieces = reader.get_array<Piece>();
    for (const Piece& piece : pieces) reader.require(piece.rows > 0 && piece.decoded_bytes >= 0);
    return survey_with(columns, std::move(pieces));
  }

  void read(const Piece& piece, std::span<const Column> columns, Consume consume) const override {
    if (!listed_.block) bug("a rank reads a block that another holds");
    throw_if_cancelled();
    const Stretch& stretch = listed_.block->stretches[piece.index];
    for (const arrow::ArrayVector& batch : stretch.batches) {
      arrow::ArrayVector wanted;
      for (const Column& column : columns) wanted.push_back(batch[column.index]);
      consume(wanted);
    }
    if (stretch.batches.empty()) read_spilled(stretch.spilled, Projection(columns), consume);
  }

 private:
  static void read_spilled(const Bytes& bytes, const Projection& projection, Consume consume) {
    const auto mapped = std::make_shared<arrow::io::BufferReader>(ByteReader(bytes).map(0, bytes.size));
    const auto stream = checked(arrow::ipc::RecordBatchStreamReader::Open(
                                    mapped, {.included_fields = projection.fields(), .use_threads = false}),
                                bytes.failure());
    while (const auto batch = checked(stream->Next(), bytes.failure())) {
      consume(projection.wanted_from(batch->columns()));
    }
  }

  // The sizes are exact, so their sum is the same however the rows were cut and wherever they are kept.
  [[nodiscard]] std::vector<Piece> pieces_of(std::span<const Column> columns) const {
    const std::vector<Stretch>& stretches = listed_.block->stretches;
    const Projection projection(columns);
    std::vector<Piece> pieces(stretches.size());
    parallel_for(std::ssize(stretches), [&](std::int64_t at) {
      throw_if_cancelled();
      const Stretch& stretch = stretches[at];
      std::int64_t bytes = 0;
      for (const int field : projection.fields()) {
        if (stretch.batches.empty()) bytes += stretch.spilled_sizes[field];
        for (const auto& batch : stretch.batches) bytes += decoded_size({batch[field]}, 0, batch[field]->length());
      }
      pieces[at] = {static_cast<std::size_t>(at), stretch.rows, bytes, stretch.batches.empty() ? bytes : 0};
    });
    return pieces;
  }

  [[nodiscard]] Survey survey_with(std::span<const Column> columns, std::vector<Piece> pieces) const {
    Survey survey{.pieces = std::move(pieces), .metadata = listed_.schema->metadata()};
    for (const Column& column : columns) survey.types.push_back({listed_.schema->field(column.index)});
    return survey;
  }

  Listed listed_;
};

Listing own_listing(const Blocks& blocks) {
  Listing listing;
  for (const auto& [number, block] : blocks.all()) {
    Listed& listed = listing[number] = {.schema = block->schema, .block = block};
    for (const Stretch& stretch : block->stretches) listed.bytes += stretch.bytes;
  }
  return listing;
}

// A schema is sent only where it differs from the last.
std::string message_of(const Listing& listing) {
  WireWriter writer;
  for (const arrow::Schema* last = nullptr; const auto& [number, listed] : listing) {
    const bool is_new = last == nullptr || !last->Equals(*listed.schema, /*check_metadata=*/true);
    writer.put(number).put(listed.bytes);
    writer.put_text(is_new ? checked(arrow::ipc::SerializeSchema(*listed.schema))->ToString() : "");
    last = listed.schema.get();
  }
  return std::string(writer.bytes());
}

std::shared_ptr<arrow::Schema> schema_in(std::string_view bytes, int from) {
  arrow::io::BufferReader reader(arrow::Buffer::FromString(std::string(bytes)));
  arrow::ipc::DictionaryMemo dictionaries;
  auto schema = arrow::ipc::ReadSchema(&reader, &dictionaries);
  if (!schema.ok()) malformed(from);
  return *schema;
}

// A rank takes even its own schemas from the messages, so that all have the very same.
Listing joint_listing(const Listing& own, const std::string& name, Crew& crew) {
  Listing listing;
  for (int from = 0; const std::string& message : crew.all_gather(message_of(own))) {
    std::shared_ptr<arrow::Schema> schema;
    for (WireReader reader(message, from); reader.left() > 0;) {
      const auto number = reader.get<std::int64_t>();
      const auto bytes = reader.get<std::uint64_t>();
      if (const std::string_view sent = reader.get_text(); !sent.empty() || !schema) schema = schema_in(sent, from);
      const auto [entry, is_new] =
          listing.try_emplace(number, schema, bytes, from, from == crew.rank() ? own.at(number).block : nullptr);
      if (is_new) continue;
      fail<InputError>("ranks {} and {} both have block {} of {}; give each block to one rank",
                       entry->second.holder.value_or(0), from, number, name);
    }
    ++from;
  }
  return listing;
}

}  // namespace

std::vector<DatasetFile> open_blocks(const Blocks& blocks, Crew* holders) {
  Listing listing = own_listing(blocks);
  if (holders != nullptr) listing = joint_listing(listing, blocks.name(), *holders);
  std::erase_if(listing, [](const auto& entry) { return entry.second.schema->num_fields() == 0; });
  if (listing.empty()) fail<InputError>("{} has no columns", blocks.name());

  std::vector<DatasetFile> files;
  std::shared_ptr<std::vector<std::string>> names;
  for (const auto& [number, listed] : listing) {
    std::vector<std::string> own_names = listed.schema->field_names();
    if (!names || *names != own_names) names = std::make_shared<std::vector<std::string>>(std::move(own_names));
    files.push_back({.name = listing.size() == 1 ? blocks.name() : text("block {} of {}", number, blocks.name()),
                     .identity = text("block {} in memory", number),
                     .stored_bytes = listed.bytes,
                     .source = std::make_unique<BlockSource>(listed),
                     .column_names = names,
                     .holder = listed.holder});
  }
  return files;
}

}  // namespace fanfold::table
