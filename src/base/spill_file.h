#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace fanfold {

// `asked`, or else $TMPDIR, or else /tmp or /var/tmp, whichever is on a disk. Throws InputError if `asked` is unusable.
std::string spill_folder(const std::string& asked);

// Scratch space on disk. It has no name, so it is gone however the process ends. Any threads may use it at once.
// Everything here throws JobError.
class SpillFile {
 public:
  explicit SpillFile(std::string folder);
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  // Writes the pieces one after another, and returns where they start.
  std::uint64_t append(std::span<const std::string_view> pieces);
  std::uint64_t append(std::string_view bytes) { return append({&bytes, 1}); }
  void read(std::uint64_t offset, std::span<char> into) const;

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  [[noreturn]] void cannot(std::string_view verb, int cause) const;

  std::string folder_;
  int descriptor_;
  std::atomic<std::uint64_t> size_ = 0;
};

}  // namespace fanfold
