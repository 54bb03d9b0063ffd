#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/job_facts.h"
#include "fanfold/csv_options.h"
#include "table/scan/column_names.h"
#include "table/scan/crew.h"
#include "table/scan/scan.h"

namespace fanfold::table {

class Blocks;
class Spool;

struct ScanOptions {
  CsvOptions csv;
  std::string spill_folder;      // from spill_folder()
  std::size_t memory;            // the job's whole limit, of which the dataset keeps a small share
  Crew* crew = nullptr;          // if there are several ranks; it must outlive the dataset
  bool ranks_are_apart = false;  // in processes of their own, so that each has only some of a table's blocks
};

// Some files or blocks in memory as one table, their rows in turn and their columns matched by name. Everything here
// throws InputError.
class Dataset {
 public:
  // `inputs` are as expand_inputs takes them.
  Dataset(std::span<const std::string> inputs, const ScanOptions& options, Warn warn);
  Dataset(const Blocks& blocks, const ScanOptions& options, Warn warn);
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;
  ~Dataset();

  // Of all the files and their folders, in the order in which they first appear.
  [[nodiscard]] const std::vector<std::string>& column_names() const { return names_.all(); }
  // The column's name as the files spell it: `name`, or the only one that differs from it in letter case alone.
  // Throws, with the nearest name, if there is none, or several. `asker` is the flag that named it.
  [[nodiscard]] std::string column_named(const std::string& name, std::string_view asker) const;
  // All that decides what is read: which files, in what state and order, and every CSV option.
  [[nodiscard]] JobFacts facts() const;
  [[nodiscard]] Crew* crew() const { return crew_; }
  [[nodiscard]] bool is_in_memory() const { return !spool_; }
  // Whether a piece can be read only by the rank that Scan::pieces_of gives it to.
  [[nodiscard]] bool is_spread() const { return files_.front().holder.has_value(); }
  // Of the files as they are stored.
  [[nodiscard]] std::uint64_t stored_bytes() const;
  // Throws if the file or folder `output` is or holds one of the inputs.
  void require_apart_from(const std::string& output) const;

  // Settles the types of some of column_names(), which takes a pass over CSV files. Where a file lacks one, it is null.
  // The dataset must outlive the scan.
  [[nodiscard]] Scan scan(std::span<const ColumnRequest> columns) const;

 private:
  void settle_names();

  CsvOptions csv_;
  Crew* crew_;
  std::unique_ptr<Spool> spool_;
  Warn warn_;
  std::vector<DatasetFile> files_;
  ColumnNames names_;
};

JobFacts facts_of(const CsvOptions& csv);

}  // namespace fanfold::table
