#pragma once

#include <string>
#include <string_view>

namespace fanfold {

// An output folder of part files, which is finished once it holds _SUCCESS. The parts wait in a hidden folder within it
// until publish(). While it exists, Ctrl-C and its kin are put off until the destructor has tidied up.
class AtomicFolder {
 public:
  // Throws InputError unless the folder is empty or can be created, or `overwrite` is set and it holds only the parts
  // of an earlier output.
  static void check_usable(const std::string& path, bool overwrite);

  AtomicFolder(std::string path, bool overwrite);
  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;
  ~AtomicFolder();

  // Where to write part number `part`: ".../part-00003" and the extension.
  [[nodiscard]] std::string part_path(int part, std::string_view extension) const;
  // Throws JobError if a signal is waiting. Call it often.
  static void check_not_interrupted();
  void publish();

 private:
  void tidy_up() noexcept;

  std::string path_;
  std::string staging_;
  bool overwrite_;
  bool remove_folder_ = false;
};

}  // namespace fanfold
