#include "table/scan/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/control_scope.h"
#include "base/descriptor.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

constexpr std::string_view kChanged = "it changed while being read";

class Mapping : public arrow::Buffer {
 public:
  Mapping(void* start, std::int64_t skipped, std::int64_t size)
      : Buffer(static_cast<const std::uint8_t*>(start) + skipped, size), start_(start), length_(skipped + size) {}
  ~Mapping() override { munmap(start_, length_); }

  void release() const { madvise(start_, length_, MADV_DONTNEED); }

 private:
  void* start_;
  std::size_t length_;
};

}  // namespace

Descriptor::Descriptor(const std::string& path, const std::string& failure)
    : number_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (number_ < 0) fail<InputError>("{}: {}", failure, std::generic_category().message(errno));
}

Descriptor::~Descriptor() { close(number_); }

Descriptor::State Descriptor::state() const {
  struct stat status{};
  if (fstat(number_, &status) != 0 || !S_ISREG(status.st_mode)) return {-1, 0};
  const std::uint64_t seconds = status.st_mtim.tv_sec;  // unsigned, so that an absurd time wraps
  return {status.st_size, static_cast<std::int64_t>((seconds * 1'000'000'000) + status.st_mtim.tv_nsec)};
}

ByteReader::ByteReader(const Bytes& bytes) : bytes_(bytes) {
  if (bytes.held || bytes.spill) return;
  own_ = std::make_unique<Descriptor>(bytes.path, bytes.failure());
  if (const auto [size, changed_at] = own_->state(); size != bytes.size || changed_at != bytes.changed_at) {
    fail<InputError>("{}: {}", bytes.failure(), kChanged);
  }
}

std::int64_t ByteReader::available(std::int64_t offset, std::int64_t size) const {
  return offset < 0 || offset > bytes_.size ? 0 : std::clamp<std::int64_t>(size, 0, bytes_.size - offset);
}

arrow::Status ByteReader::copy(std::int64_t offset, std::int64_t size, std::uint8_t* into) const {
  if (bytes_.held) {
    if (size > 0) std::memcpy(into, bytes_.held->data() + offset, size);
    return arrow::Status::OK();
  }
  for (std::int64_t done = 0; done < size;) {
    const ssize_t count = pread(descriptor(), into + done, size - done, bytes_.spill_offset + offset + done);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return arrow::Status::IOError(std::generic_category().message(errno));
    if (count == 0) return arrow::Status::IOError(kChanged);
    done += count;
  }
  return arrow::Status::OK();
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ByteReader::fetch(std::int64_t offset, std::int64_t size) const {
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(available(offset, size)));
  ARROW_RETURN_NOT_OK(copy(offset, buffer->size(), buffer->mutable_data()));
  return buffer;
}

std::shared_ptr<arrow::Buffer> ByteReader::read(std::int64_t offset, std::int64_t size) const {
  throw_if_cancelled();
  return checked<InputError>(fetch(offset, size), bytes_.failure());
}

std::shared_ptr<arrow::Buffer> ByteReader::map(std::int64_t offset, std::int64_t size) const {
  constexpr std::int64_t kShortestMapping = std::int64_t{1} << 18;
  size = available(offset, size);
  if (bytes_.held || size < kShortestMapping) return read(offset, size);
  throw_if_cancelled();
  const std::int64_t first = bytes_.spill_offset + offset;
  const std::int64_t skipped = first % sysconf(_SC_PAGESIZE);
  void* start = mmap(nullptr, skipped + size, PROT_READ, MAP_PRIVATE, descriptor(), first - skipped);
  if (start == MAP_FAILED) return read(offset, size);
  return std::make_shared<Mapping>(start, skipped, size);
}

void ByteReader::expect(std::int64_t offset, std::int64_t size) const {
  if (own_) advise_reading(descriptor(), offset, available(offset, size));
}

arrow::Status ByteReader::Seek(std::int64_t position) {
  position_ = position;
  return arrow::Status::OK();
}

arrow::Result<std::int64_t> ByteReader::Read(std::int64_t size, void* into) {
  size = available(position_, size);
  ARROW_RETURN_NOT_OK(copy(position_, size, static_cast<std::uint8_t*>(into)));
  position_ += size;
  return size;
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ByteReader::Read(std::int64_t size) {
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, fetch(position_, size));
  position_ += buffer->size();
  return buffer;
}

void release_pages(const arrow::Buffer& mapped) {
  if (const auto* mapping = dynamic_cast<const Mapping*>(&mapped)) mapping->release();
}

}  // namespace fanfold::table
