#pragma once

#include <arrow/ipc/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "table/ipc/flat_table.h"
#include "table/scan/bytes.h"

namespace fanfold::table {

// One message of Arrow IPC, of which only the metadata has been read. Everything here throws InputError.
class IpcMessage {
 public:
  enum class Kind : std::uint8_t { end_of_stream, schema, dictionary, batch };

  // The file must outlive the message.
  IpcMessage(const ByteReader& file, std::int64_t offset);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::int64_t end() const { return body_offset_ + body_bytes_; }

  // Of a dictionary.
  [[nodiscard]] std::int64_t dictionary_id() const;
  [[nodiscard]] bool is_delta() const;

  // Of a dictionary or a batch.
  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] bool is_compressed() const;
  [[nodiscard]] std::int64_t uncompressed_bytes() const;

  // With a body from ByteReader::map().
  [[nodiscard]] std::unique_ptr<arrow::ipc::Message> load() const;
  // The same, but decompressed into a spill file, a block at a time. Arrow would do it in memory.
  [[nodiscard]] std::unique_ptr<arrow::ipc::Message> load_decompressed(const std::string& spill_folder) const;

 private:
  struct BodyPart {
    std::int64_t offset;
    std::int64_t size;
  };

  [[nodiscard]] FlatTable root() const { return {std::string_view(*metadata_), failure_}; }
  [[nodiscard]] FlatTable batch() const;
  [[nodiscard]] std::vector<BodyPart> buffers() const;
  // Negative for a buffer that was left as it is.
  [[nodiscard]] std::int64_t length_prefix(const BodyPart& buffer) const;
  void decompress(const BodyPart& buffer, SpillFile& into) const;

  const ByteReader& file_;
  std::string failure_;
  Kind kind_ = Kind::end_of_stream;
  std::shared_ptr<arrow::Buffer> metadata_;
  std::int64_t body_offset_;
  std::int64_t body_bytes_ = 0;
};

// What the footer of the file form holds.
struct IpcFooter {
  explicit IpcFooter(const ByteReader& file);

  std::unique_ptr<arrow::ipc::Message> schema;
  std::vector<std::int64_t> dictionaries;  // the messages' offsets
  std::vector<std::int64_t> batches;
};

}  // namespace fanfold::table
