#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "pool/volcano/documents.h"
#include "pool/volcano/field.h"

// A reader for each kind of document.
namespace fanfold::pool::volcano {

// Kubernetes's whole numbers have 32 bits.
inline constexpr std::int64_t kLeastInteger = std::numeric_limits<std::int32_t>::min();
inline constexpr std::int64_t kMostInteger = std::numeric_limits<std::int32_t>::max();
inline constexpr std::int64_t kMostSeconds = 10'000'000'000;

[[nodiscard]] Job read_job(Field& document, std::string name, Purpose purpose);
// Fills in what the template says of the role. `role.preemptable` comes in as the job's default.
[[nodiscard]] Pod read_pod(Field& pod_template, sched::Role& role, Purpose purpose);
// From the annotation or the label `volcano.sh/preemptable`.
[[nodiscard]] bool read_preemptable(Field& metadata, bool otherwise);
[[nodiscard]] sched::Config read_conf(Field& document);

}  // namespace fanfold::pool::volcano
