#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <cstdint>
#include <memory>
#include <string>

#include "base/spill_file.h"

namespace fanfold::table {

// Where an input's bytes are: in a file of their own, in a stretch of a spill file, or in memory. It keeps no
// descriptor of its own open, so a job can have any number.
struct Bytes {
  // "cannot read `data/a.csv`"
  [[nodiscard]] std::string failure() const { return "cannot read " + name; }

  std::string name;  // for messages: "`data/a.csv`" or "standard input"
  std::int64_t size = 0;

  std::string path;
  std::int64_t changed_at = 0;  // nanoseconds since 1970

  std::shared_ptr<const SpillFile> spill;
  std::int64_t spill_offset = 0;

  std::shared_ptr<arrow::Buffer> held;
};

// An open file, or standard input for `-`. Throws InputError, starting with `failure`.
class Descriptor {
 public:
  struct State {
    std::int64_t size;  // negative for anything but a regular file
    std::int64_t changed_at;
  };

  Descriptor(const std::string& path, const std::string& failure);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] State state() const;

 private:
  int number_;
};

// Reads Bytes, which must outlive it, for one thread. Its own methods throw InputError, and stop short at the end.
class ByteReader final : public arrow::io::RandomAccessFile {
 public:
  // Throws if the file has changed since it was first seen.
  explicit ByteReader(const Bytes& bytes);

  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  [[nodiscard]] std::shared_ptr<arrow::Buffer> read(std::int64_t offset, std::int64_t size) const;
  // The same, but a long stretch takes memory only where it is touched, and until release_pages().
  [[nodiscard]] std::shared_ptr<arrow::Buffer> map(std::int64_t offset, std::int64_t size) const;

  // Has the disk start on a stretch that will be read soon.
  void expect(std::int64_t offset, std::int64_t size) const;

  arrow::Result<std::int64_t> GetSize() override { return bytes_.size; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Seek(std::int64_t position) override;
  arrow::Result<std::int64_t> Read(std::int64_t size, void* into) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override;
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  [[nodiscard]] int descriptor() const { return own_ ? own_->number() : bytes_.spill->descriptor(); }
  [[nodiscard]] std::int64_t available(std::int64_t offset, std::int64_t size) const;
  [[nodiscard]] arrow::Status copy(std::int64_t offset, std::int64_t size, std::uint8_t* into) const;
  [[nodiscard]] arrow::Result<std::shared_ptr<arrow::Buffer>> fetch(std::int64_t offset, std::int64_t size) const;

  const Bytes& bytes_;
  std::unique_ptr<Descriptor> own_;
  std::int64_t position_ = 0;
};

// Gives back the memory behind what ByteReader::map() returned, which stays readable.
void release_pages(const arrow::Buffer& mapped);

}  // namespace fanfold::table
