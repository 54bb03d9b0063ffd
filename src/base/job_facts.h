#pragma once

#include <string>
#include <vector>

namespace fanfold {

// One thing that a job's result depends on. A job can be resumed only while all of its facts are the same.
struct JobFact {
  std::string name;  // as a message would put it: "--partitions", "the input `a.csv`"
  std::string value;

  bool operator==(const JobFact&) const = default;
};

using JobFacts = std::vector<JobFact>;

}  // namespace fanfold
