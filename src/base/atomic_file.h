#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/function_ref.h"

namespace fanfold {

class StagingFolder;

// Throws the InputError for an output that is in the way.
[[noreturn]] void already_exists(const std::string& path);

// Sets errno if it fails.
[[nodiscard]] bool rename_without_replacing(const char* from, const char* to);

// An output file that appears whole or not at all. Until publish() it has no name, so even a killed process leaves
// nothing behind; on a file system without unnamed files it has a hidden one, which the destructor removes.
// A device, a pipe or an open descriptor (/dev/null, a FIFO, /dev/stdout) is written directly and never replaced.
// A symbolic link stays a link: the file that it points to is what gets written.
class AtomicFile {
 public:
  enum class Existing : bool { refuse, replace };

  // Throws InputError if nothing can be created at `path`. With `staging`, which must outlive it, a hidden name is in
  // that folder, where the next job finds it if this one is killed.
  explicit AtomicFile(std::string path, StagingFolder* staging = nullptr);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Throws the InputError that publish(Existing::refuse) would, so that a job can fail before it does its work.
  static void refuse_existing(const std::string& path);
  [[nodiscard]] static bool names_stream(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  // The path with links followed, or empty for a stream.
  [[nodiscard]] const std::string& destination() const { return destination_; }
  // Whether the bytes go straight to a device, a pipe or an open descriptor.
  [[nodiscard]] bool is_stream() const { return destination_.empty(); }
  // Open until publish(). Do not close it.
  [[nodiscard]] int descriptor() const { return file_.number(); }

  // Writes all the bytes, unbuffered, or throws JobError.
  void write(std::string_view bytes);
  // Gives the file its name. Of several writers that refuse an existing file, exactly one succeeds.
  void publish(Existing existing);

 private:
  void create_temporary();
  void claim_hidden_name(FunctionRef<bool(const char* name)> create);

  std::string path_;
  std::string destination_;
  std::string hidden_name_;  // empty while the file has no name
  StagingFolder* staging_;
  Descriptor file_;
};

}  // namespace fanfold
