#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/job_facts.h"

namespace fanfold::table {

struct InputFile;
class Spool;

// The ranks that open and scan a Dataset together, each making the same calls in the same order.
class Crew {
 public:
  virtual ~Crew() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int ranks() const = 0;

  // All ranks call these two at once. The first gives what each passed, and the second throws InputError.
  virtual std::vector<std::string> all_gather(std::string_view own) = 0;
  virtual void require_same(const JobFacts& facts) = 0;

  // Any threads may call these two. The first is InputFile::open, done once for the ranks of a process.
  virtual InputFile open(const std::string& path, Spool& spool) = 0;
  virtual void throw_if_stopped() = 0;
};

// Where a rank's stretch of some items starts, and so where the one before ends. Stretches cost about the same.
std::size_t first_of_share(std::span<const std::int64_t> costs, int rank, int ranks);

}  // namespace fanfold::table
