#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/job_facts.h"
#include "table/write/journal.h"
#include "table/write/output_form.h"
#include "table/write/stamp.h"
#include "table/write/table_writer.h"

namespace fanfold {
class AtomicFile;
class AtomicFolder;
class StagingFolder;
}  // namespace fanfold

namespace fanfold::table {

class ResumeRecord;

struct DestinationOptions {
  std::string path;         // empty or `-` is standard output
  std::string format;       // an extension without its dot, or empty to follow the path
  std::string compression;  // --compression, or empty to choose
  bool overwrite = false;
  bool resume = false;
  // For shuffle: a path with no table's extension is a folder even without a final /, and a stream is Arrow IPC unless
  // `format` says otherwise (so a terminal is refused, with the way out).
  bool partitioned = false;
  bool spreadsheet_safe = false;
};

// Where a job's table goes, and the record of finished partitions from which the job can be resumed.
class Destination : public OutputForm {
 public:
  // Throws InputError if the output could not be written or is in the way, so create it before the work.
  explicit Destination(DestinationOptions options);
  ~Destination();

  // Call it once, before the work. It adds the format, the compression and fanfold's version to `facts`. Without
  // `resume`, it discards what an unfinished job left. With it, it throws InputError naming the first fact that has
  // changed, and if this very job has already published its output, returns the `summary` that it gave.
  [[nodiscard]] std::optional<std::string> begin(JobFacts facts);

  // What an earlier run finished, and is still intact. Nothing, without `resume`.
  [[nodiscard]] bool was_finished(std::uint32_t partition) const;
  // Where to find what was saved for those partitions, in their order.
  [[nodiscard]] std::vector<SavedPartition> kept() const;

  // Any threads may call the next four at once. For a stream, save() and mark_finished() do nothing.
  // Keeps bytes (the pieces joined) for kept(). It may be called many times for a partition, before mark_finished().
  void save(std::uint32_t partition, std::span<const std::string_view> pieces);
  void mark_finished(std::uint32_t partition, std::span<const WrittenFile> files = {});
  // A folder's file. `stem` has no extension, and may have folders: "part-00003", "store=3/part-00000". `rows` is how
  // many it will get, to choose encodings by.
  [[nodiscard]] TableWriter open_part(const std::string& stem, const TableLayout& layout, std::int64_t rows);
  // The single file or stream.
  [[nodiscard]] TableWriter open_whole(const TableLayout& layout, std::int64_t rows);

  // For a job with other ranks, after begin(): a folder where they may put parts, and Journals of what they save. A
  // stream has none. The next two take names within it.
  [[nodiscard]] std::string create_guest_folder();
  void adopt_part(const std::string& guest_file, const std::string& name, std::uint64_t bytes);
  void mark_finished_by_guest(std::uint32_t partition, std::span<const WrittenFile> files,
                              const std::string& guest_journal);

  // Makes the output appear. `summary` is a few hundred bytes at most.
  void publish(std::string_view summary);
  // Of all the output's files, kept ones too.
  [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }
  // For a job that met bad input, which resuming could not cure: removes all that it left. Before begin() has
  // succeeded it does nothing, so that a refused --resume costs no work.
  void discard() noexcept;
  // "12 finished partitions are kept in `.out.partial`; pass --resume to go on", or empty if there are none.
  [[nodiscard]] std::string resume_hint() const;

 private:
  [[nodiscard]] bool is_occupied() const;
  [[nodiscard]] std::string stamped_path() const;
  [[nodiscard]] std::optional<Stamp> own_stamp() const;

  DestinationOptions options_;
  std::string file_path_;  // of a single file, with links followed
  std::unique_ptr<StagingFolder> file_staging_;
  std::unique_ptr<AtomicFolder> folder_;
  std::unique_ptr<ResumeRecord> record_;  // null for a stream
  std::unique_ptr<AtomicFile> file_;      // a stream from the start, a single file from open_whole() on
  std::string guest_folder_;
  std::uint64_t facts_digest_ = 0;
  std::atomic<std::uint64_t> bytes_written_ = 0;
};

std::string part_stem(std::uint32_t number);  // "part-00003"

}  // namespace fanfold::table
