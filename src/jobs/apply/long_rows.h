#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/apply/call.h"
#include "jobs/apply/group_result.h"

namespace fanfold::jobs {

// What the rows of --long stand for, which decides the column that tells them apart.
struct LongRows {
  enum class Label : std::uint8_t { none, index, term, step, time };

  // Throws InputError if the kept outputs are declared to have different rows.
  LongRows(const Call& call, bool has_time);

  // The rows that a group's values make. Throws GroupFault if they disagree.
  [[nodiscard]] Index count(const KeptValues& values, const dml::Signature& signature) const;

  Label label = Label::none;
  std::vector<std::string> terms;
};

}  // namespace fanfold::jobs
