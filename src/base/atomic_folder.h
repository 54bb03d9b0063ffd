#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "base/background_sync.h"
#include "base/descriptor.h"
#include "base/function_ref.h"
#include "base/staging_folder.h"

namespace fanfold {

// A file of an AtomicFolder. Destroyed before close(), it is removed. Everything here throws JobError.
class PartFile {
 public:
  // With no `background`, the writer itself sets the disk to work.
  PartFile(std::string path, std::string shown, BackgroundSync* background = nullptr);
  PartFile(const PartFile&) = delete;
  PartFile& operator=(const PartFile&) = delete;
  ~PartFile();

  void write(std::string_view bytes);
  void close();

 private:
  void hand_over_at(std::uint64_t bytes);

  std::string path_;
  std::string shown_;
  Descriptor file_;
  BackgroundSync* background_;
  std::uint64_t new_bytes_ = 0;  // that it has not been told of
};

// An output folder of part files, which is finished once it holds _SUCCESS. The parts wait in a staging folder, and
// take the place of an older output in one step. Where that cannot be, _SUCCESS goes first and returns last.
// Hidden files in the older output are the user's, and stay.
class AtomicFolder {
 public:
  // Throws InputError if it cannot be written.
  explicit AtomicFolder(std::string path);

  [[nodiscard]] StagingFolder& staging() { return staging_; }
  // Whether it holds an earlier output. Throws InputError if it holds anything else.
  [[nodiscard]] bool is_occupied() const;
  // Whether what it holds is only the remains of a publish() that could not be done in one step.
  [[nodiscard]] bool is_half_published() const;
  [[nodiscard]] std::string marker_path() const;
  [[nodiscard]] std::uint64_t published_bytes() const;

  // Where the part `name`, which may have folders, waits.
  [[nodiscard]] std::string staged_path(std::string_view name) const;
  // Any threads may call it at once.
  [[nodiscard]] PartFile create_part(const std::string& name);
  // For a folder in which other ranks create parts: has those inherit what they would here.
  void prepare_guest_folder(const std::string& folder);
  // Moves in a part that was written there.
  void adopt_part(const std::string& path, const std::string& name);
  // Removes the other parts that an earlier job left.
  void keep_only(FunctionRef<bool(const std::string& name)> keep);

  // `label` is given the descriptor of _SUCCESS before anyone can see it.
  void publish(bool overwrite, FunctionRef<void(int descriptor)> label);
  // Removes the staging folder and its parts, which after publish() are the older output's. While the output is half
  // published, the folder stays to say so.
  void remove_staging() noexcept;

 private:
  void create_parts_folder();
  void create_folders_for(const std::string& name);
  void make_durable();
  bool swap_in() const;
  void move_in() const;

  std::string shown_;
  std::string path_;  // with links followed
  StagingFolder::Place place_;
  StagingFolder staging_;
  std::string parts_;
  std::string moving_in_;  // exists while the output is a mixture
  std::mutex mutex_;
  bool has_parts_folder_ = false;
  BackgroundSync background_;
};

}  // namespace fanfold
