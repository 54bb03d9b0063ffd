#include "table/ipc/message.h"

#include <arrow/io/compressed.h>
#include <arrow/ipc/message.h>
#include <arrow/util/compression.h>

#include <algorithm>

#include "table/scan/spool.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

// The numbers of fields in Message.fbs and File.fbs.
enum MessageField : std::uint8_t { message_version, message_kind, message_header, message_body_bytes };
enum DictionaryField : std::uint8_t { dictionary_number, dictionary_data, dictionary_is_delta };
enum BatchField : std::uint8_t { batch_rows, batch_nodes, batch_buffers, batch_compression };
enum FooterField : std::uint8_t { footer_version, footer_schema, footer_dictionaries, footer_batches };

constexpr std::int64_t kLargestCount = std::int64_t{1} << 40;
constexpr std::int64_t kPrefixBytes = 8;

template <class Number>
Number read_number(const ByteReader& file, std::int64_t offset) {
  const auto bytes = file.read(offset, sizeof(Number));
  if (bytes->size() < std::int64_t{sizeof(Number)})
    fail<InputError>("{}: it is cut short or damaged", file.bytes().failure());
  return *bytes->template data_as<Number>();
}

template <class Value>
void overwrite(arrow::Buffer& bytes, std::int64_t position, const Value& value) {
  std::memcpy(bytes.mutable_data() + position, &value, sizeof value);
}

// A message whose header is the footer's schema, since only a message can start a stream. Offsets in a FlatBuffer are
// relative, so the footer can follow a new root unchanged.
std::shared_ptr<arrow::Buffer> schema_message(const std::shared_ptr<arrow::Buffer>& footer_bytes,
                                              const FlatTable& footer) {
  struct Root {
    std::uint32_t table_offset = 16;
    std::uint16_t layout[6] = {10, 12, 4, 6, 8, 0};  // its own size, the table's, and the offsets of three fields
    std::int32_t layout_offset = 12;
    std::int16_t version;
    IpcMessage::Kind kind = IpcMessage::Kind::schema;
    std::uint8_t gap = 0;
    std::uint32_t header_offset;
    std::uint32_t padding = 0;
  };
  const Root root{.version = footer.scalar<std::int16_t>(footer_version),
                  .header_offset = static_cast<std::uint32_t>(sizeof(Root) - offsetof(Root, header_offset) +
                                                              footer.table(footer_schema).position())};
  return checked(arrow::ConcatenateBuffers({arrow::Buffer::Wrap(&root, 1), footer_bytes}));
}

std::vector<std::int64_t> block_offsets(const FlatTable& footer, FooterField field) {
  constexpr std::int64_t kEntryBytes = 24;
  const auto [begin, size] = footer.vector(field);
  std::vector<std::int64_t> offsets;
  for (std::int64_t at = 0; at < size; ++at) offsets.push_back(footer.at<std::int64_t>(begin + (at * kEntryBytes)));
  return offsets;
}

}  // namespace

IpcMessage::IpcMessage(const ByteReader& file, std::int64_t offset) : file_(file), failure_(file.bytes().failure()) {
  constexpr std::int32_t kContinuation = -1;  // absent before Arrow 0.15
  if (read_number<std::int32_t>(file, offset) == kContinuation) offset += 4;
  const auto length = read_number<std::int32_t>(file, offset);
  body_offset_ = offset + 4 + length;
  if (length == 0) return;
  metadata_ = file.read(offset + 4, length);
  if (metadata_->size() == length) body_bytes_ = root().scalar<std::int64_t>(message_body_bytes);
  if (metadata_->size() != length || body_bytes_ < 0 || body_bytes_ > file.bytes().size - body_offset_) {
    fail<InputError>("{}: it is cut short or damaged", failure_);
  }
  kind_ = root().scalar<Kind>(message_kind);
  if (kind_ == Kind::end_of_stream || kind_ > Kind::batch) root().malformed();
}

std::int64_t IpcMessage::dictionary_id() const {
  return root().table(message_header).scalar<std::int64_t>(dictionary_number);
}

bool IpcMessage::is_delta() const {
  return root().table(message_header).scalar<std::uint8_t>(dictionary_is_delta) != 0;
}

FlatTable IpcMessage::batch() const {
  const FlatTable header = root().table(message_header);
  return kind_ == Kind::dictionary ? header.table(dictionary_data) : header;
}

std::int64_t IpcMessage::rows() const {
  const auto rows = batch().scalar<std::int64_t>(batch_rows);
  if (rows < 0 || rows > kLargestCount) root().malformed();
  return rows;
}

bool IpcMessage::is_compressed() const { return batch().find(batch_compression) != 0; }

std::vector<IpcMessage::BodyPart> IpcMessage::buffers() const {
  const FlatTable table = batch();
  const auto [begin, count] = table.vector(batch_buffers);
  std::vector<BodyPart> parts;
  for (std::int64_t at = 0; at < count; ++at) {
    const auto part = table.at<BodyPart>(begin + (at * std::int64_t{sizeof(BodyPart)}));
    if (part.offset < 0 || part.size < 0 || part.size > body_bytes_ - part.offset) table.malformed();
    parts.push_back(part);
  }
  return parts;
}

std::int64_t IpcMessage::length_prefix(const BodyPart& buffer) const {
  const auto length = read_number<std::int64_t>(file_, body_offset_ + buffer.offset);
  if (buffer.size < kPrefixBytes || length > kLargestCount) root().malformed();
  return length;
}

std::int64_t IpcMessage::uncompressed_bytes() const {
  if (!is_compressed()) return body_bytes_;
  std::int64_t bytes = 0;
  for (const BodyPart& buffer : buffers()) {
    if (buffer.size > 0) bytes += std::max(buffer.size, length_prefix(buffer));
  }
  return bytes;
}

std::unique_ptr<arrow::ipc::Message> IpcMessage::load() const {
  return checked<InputError>(arrow::ipc::Message::Open(metadata_, file_.map(body_offset_, body_bytes_)), failure_);
}

void IpcMessage::decompress(const BodyPart& buffer, SpillFile& into) const {
  constexpr std::uint8_t kZstd = 1;
  const bool is_zstd = batch().table(batch_compression).scalar<std::uint8_t>(0) == kZstd;
  const auto codec =
      checked(arrow::util::Codec::Create(is_zstd ? arrow::Compression::ZSTD : arrow::Compression::LZ4_FRAME));
  std::shared_ptr<arrow::io::InputStream> stream = checked<InputError>(
      arrow::io::RandomAccessFile::GetStream(std::make_shared<ByteReader>(file_.bytes()),
                                             body_offset_ + buffer.offset + kPrefixBytes, buffer.size - kPrefixBytes),
      failure_);
  std::int64_t left = length_prefix(buffer);
  if (left < 0) {
    left = buffer.size - kPrefixBytes;
  } else {
    stream = checked(arrow::io::CompressedInputStream::Make(codec.get(), stream));
  }
  while (left > 0) {
    const auto block = checked<InputError>(stream->Read(std::min(left, kBlockBytes)), failure_);
    if (block->size() == 0) fail<InputError>("{}: a compressed buffer is shorter than it claims", failure_);
    into.append(std::string_view(*block));
    left -= block->size();
  }
}

// The format lets any buffer of a compressed batch stay as it is, behind a length of -1. So the metadata needs only the
// buffers' new places.
std::unique_ptr<arrow::ipc::Message> IpcMessage::load_decompressed(const std::string& spill_folder) const {
  const auto spill = std::make_shared<SpillFile>(spill_folder);
  const auto spilled = [&] { return static_cast<std::int64_t>(spill->size()); };
  const auto metadata = checked(metadata_->CopySlice(0, metadata_->size()));
  std::int64_t position = batch().vector(batch_buffers).begin;
  for (const BodyPart& buffer : buffers()) {
    const std::int64_t offset = spilled();
    if (buffer.size > 0) {
      spill->append(std::string(kPrefixBytes, '\xff'));
      decompress(buffer, *spill);
    }
    overwrite(*metadata, position, BodyPart{offset, spilled() - offset});
    position += sizeof(BodyPart);
    spill->append(std::string(-spill->size() % 8, '\0'));
  }
  overwrite(*metadata, root().find(message_body_bytes), spilled());
  const Bytes body{.name = file_.bytes().name, .size = spilled(), .spill = spill};
  return checked<InputError>(arrow::ipc::Message::Open(metadata, ByteReader(body).map(0, body.size)), failure_);
}

IpcFooter::IpcFooter(const ByteReader& file) {
  constexpr std::int64_t kTrailerBytes = 10;  // the footer's length, and ARROW1
  const std::string failure = file.bytes().failure();
  const std::int64_t trailer = file.bytes().size - kTrailerBytes;
  if (!file.read(trailer, kTrailerBytes)->ToString().ends_with("ARROW1")) {
    fail<InputError>("{}: it does not end like an Arrow IPC file, so it may be cut short or still being written",
                     failure);
  }
  const auto length = read_number<std::int32_t>(file, trailer);
  const auto bytes = file.read(trailer - length, length);
  const FlatTable footer(std::string_view(*bytes), failure);
  schema = checked<InputError>(arrow::ipc::Message::Open(schema_message(bytes, footer), nullptr), failure);
  dictionaries = block_offsets(footer, footer_dictionaries);
  batches = block_offsets(footer, footer_batches);
}

}  // namespace fanfold::table
