#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/ipc/message.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>

#include "table/ipc/message.h"
#include "table/scan/batch_size.h"
#include "table/scan/open_source.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

using Kind = IpcMessage::Kind;
using MessagePointer = std::unique_ptr<arrow::ipc::Message>;

// A batch beyond this is never in memory all at once.
constexpr std::int64_t kHugeBatchBytes = 4 * kBatchBytes;

// Hands Arrow's reader the messages that a function returns.
class MessageFeed : public arrow::ipc::MessageReader {
 public:
  explicit MessageFeed(std::function<MessagePointer()> next) : next_(std::move(next)) {}
  arrow::Result<MessagePointer> ReadNextMessage() override { return next_(); }

 private:
  std::function<MessagePointer()> next_;
};

// Both forms of Arrow IPC. A piece is read as a stream of its own: the schema, the dictionaries then in force, and
// the piece's messages.
class IpcSource : public Source {
 public:
  IpcSource(const InputFile& input, const Spool& spool)
      : bytes_(input.bytes),
        failure_(bytes_.failure()),
        has_footer_(input.format == Format::arrow_file),
        spool_(spool) {
    const ByteReader file(bytes_);
    has_footer_ ? index_file(file) : index_stream(file);
  }

  [[nodiscard]] std::shared_ptr<arrow::Schema> schema() const {
    const ByteReader file(bytes_);
    return open_stream(file, {}, [] { return nullptr; })->schema();
  }

  [[nodiscard]] Survey survey(std::span<const Column> columns) const override {
    const auto whole = schema();
    Survey survey{.metadata = whole->metadata()};
    for (const Column& column : columns) survey.types.push_back({whole->field(column.index)});
    const auto fields = static_cast<std::int64_t>(Projection(columns).fields().size());
    for (const Stretch& stretch : stretches_) {
      const std::int64_t held =
          std::min(stretch.bytes, stretch.is_compressed ? spool_.reader_allowance() : kHugeBatchBytes);
      survey.pieces.push_back({survey.pieces.size(), stretch.rows,
                               stretch.bytes / std::max(1, whole->num_fields()) * fields,
                               held + stretch.dictionary_bytes});
    }
    return survey;
  }

  void read(const Piece& piece, std::span<const Column> columns, Consume consume) const override {
    const Stretch& stretch = stretches_[piece.index];
    const Projection projection(columns);
    const ByteReader file(bytes_);
    const std::vector<std::int64_t> offsets = messages_for(stretch);
    auto next = offsets.begin();
    std::shared_ptr<arrow::Buffer> huge_body;
    const auto stream = open_stream(file, projection.fields(), [&]() -> MessagePointer {
      if (next == offsets.end()) return nullptr;
      const IpcMessage message(file, *next++);
      const std::int64_t bytes = message.uncompressed_bytes();
      const bool needs_disk = message.is_compressed() && bytes > spool_.reader_allowance();
      MessagePointer loaded = needs_disk ? message.load_decompressed(spool_.folder()) : message.load();
      huge_body = bytes > kHugeBatchBytes ? loaded->body() : nullptr;
      return loaded;
    });
    while (const auto batch = checked<InputError>(stream->Next(), failure_)) {
      // The reader hands over the file's own buffers, and a wrong offset in them would be followed.
      check<InputError>(huge_body ? batch->Validate() : batch->ValidateFull(), failure_);
      const arrow::ArrayVector wanted = projection.wanted_from(batch->columns());
      if (huge_body) {
        copy_out(slice(wanted, stretch.first_row, stretch.rows), *huge_body, consume);
      } else {
        consume(wanted);
      }
    }
  }

 private:
  // Some whole batches, or some rows of a huge one.
  struct Stretch {
    std::size_t first_message;
    std::size_t end_message;
    std::int64_t dictionary_bytes;
    std::int64_t first_row = 0;
    std::int64_t rows = 0;
    std::int64_t bytes = 0;
    bool is_compressed = false;
    bool is_full = false;
  };
  struct Dictionary {
    std::size_t message;
    std::int64_t id;
    bool is_delta;
  };

  void index_file(const ByteReader& file) {
    const IpcFooter footer(file);
    for (const std::int64_t offset : footer.dictionaries) add(offset, IpcMessage(file, offset));
    for (const std::int64_t offset : footer.batches) add(offset, IpcMessage(file, offset));
  }

  void index_stream(const ByteReader& file) {
    for (std::int64_t offset = IpcMessage(file, 0).end(); offset < bytes_.size;) {
      const IpcMessage message(file, offset);
      if (message.kind() != Kind::end_of_stream) {
        add(offset, message);
      } else if (message.end() != bytes_.size) {
        fail<InputError>("{}: its Arrow stream ends at byte {} of {}", failure_, message.end(), bytes_.size);
      }
      offset = message.end();
    }
  }

  void add(std::int64_t offset, const IpcMessage& message) {
    if (message.kind() == Kind::dictionary) {
      dictionaries_.push_back({offsets_.size(), message.dictionary_id(), message.is_delta()});
      std::int64_t& bytes = dictionary_bytes_[message.dictionary_id()];
      bytes = (message.is_delta() ? bytes : 0) + message.uncompressed_bytes();
    } else if (message.kind() == Kind::batch) {
      if (message.rows() == 0) return;
      add_batch(message);
    } else {
      fail<InputError>("{}: the message at byte {} is neither a batch nor a dictionary", failure_, offset);
    }
    offsets_.push_back(offset);
  }

  void add_batch(const IpcMessage& message) {
    Stretch fresh{offsets_.size(), offsets_.size() + 1, 0};
    for (const auto& [id, bytes] : dictionary_bytes_) fresh.dictionary_bytes += bytes;
    const std::int64_t rows = message.rows();
    const std::int64_t bytes = message.uncompressed_bytes();
    if (bytes > kHugeBatchBytes) {
      // Threads can share a batch only if they need not each decompress it.
      const std::int64_t parts = message.is_compressed() ? 1 : std::min(rows, bytes / kHugeBatchBytes);
      const std::int64_t part_rows = (rows + parts - 1) / parts;
      for (std::int64_t first = 0; first < rows; first += part_rows) {
        stretches_.push_back({fresh.first_message, fresh.end_message, fresh.dictionary_bytes, first,
                              std::min(part_rows, rows - first), bytes / parts, message.is_compressed(), true});
      }
      return;
    }
    if (stretches_.empty() || stretches_.back().is_full) stretches_.push_back(fresh);
    Stretch& last = stretches_.back();
    last.end_message = fresh.end_message;
    last.rows += rows;
    last.bytes += bytes;
    last.is_full = last.rows >= kBatchRows || last.bytes >= kBatchBytes;
  }

  [[nodiscard]] std::vector<std::int64_t> messages_for(const Stretch& stretch) const {
    std::vector<std::int64_t> offsets;
    std::map<std::int64_t, bool> is_whole;
    auto earlier = std::ranges::lower_bound(dictionaries_, stretch.first_message, {}, &Dictionary::message);
    while (earlier != dictionaries_.begin()) {
      --earlier;
      if (is_whole[earlier->id]) continue;
      is_whole[earlier->id] = !earlier->is_delta;
      offsets.push_back(offsets_[earlier->message]);
    }
    std::ranges::reverse(offsets);
    for (std::size_t at = stretch.first_message; at < stretch.end_message; ++at) offsets.push_back(offsets_[at]);
    return offsets;
  }

  [[nodiscard]] std::shared_ptr<arrow::RecordBatchReader> open_stream(const ByteReader& file, std::vector<int> fields,
                                                                      std::function<MessagePointer()> next) const {
    auto feed = std::make_unique<MessageFeed>([this, &file, next = std::move(next), started = false]() mutable {
      if (std::exchange(started, true)) return next();
      if (has_footer_) return std::move(IpcFooter(file).schema);
      const IpcMessage first(file, 0);
      return first.kind() == Kind::schema ? first.load() : nullptr;
    });
    return checked<InputError>(arrow::ipc::RecordBatchStreamReader::Open(
                                   std::move(feed), {.included_fields = std::move(fields), .use_threads = false}),
                               failure_);
  }

  // Validating a slice would touch all of its children, so each batch is copied and the copy validated. Concatenate
  // checks the offsets that it follows.
  void copy_out(const arrow::ArrayVector& columns, const arrow::Buffer& body, Consume consume) const {
    // The system maps more than the page that is touched, and that adds up over many columns.
    constexpr std::size_t kColumnsBetweenReleases = 8;
    for (std::int64_t first = 0, rows = 0; first < columns.front()->length(); first += rows) {
      rows = rows_of_batch(columns, first);
      arrow::ArrayVector copies;
      for (const auto& column : slice(columns, first, rows)) {
        if (copies.size() % kColumnsBetweenReleases == 0) release_pages(body);
        copies.push_back(checked<InputError>(arrow::Concatenate({column}), failure_));
        check<InputError>(copies.back()->ValidateFull(), failure_);
      }
      consume(copies);
    }
  }

  Bytes bytes_;
  std::string failure_;
  bool has_footer_;
  const Spool& spool_;
  std::vector<std::int64_t> offsets_;  // of the dictionaries and batches, in the order in which they apply
  std::vector<Dictionary> dictionaries_;
  std::map<std::int64_t, std::int64_t> dictionary_bytes_;  // by id, of those last added
  std::vector<Stretch> stretches_;
};

}  // namespace

OpenedSource open_ipc(const InputFile& file, Spool& spool) {
  auto source = std::make_unique<IpcSource>(file, spool);
  std::vector<std::string> names = source->schema()->field_names();
  return {std::move(source), std::move(names)};
}

}  // namespace fanfold::table
