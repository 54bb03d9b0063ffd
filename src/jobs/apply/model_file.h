#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jobs/apply/factor.h"
#include "matrix/value.h"

namespace fanfold::jobs {

// What an earlier result records of how it was made, as far as using it as a model file needs.
struct ModelFile {
  struct Column {
    std::string name;
    std::optional<Factor> factor;
  };

  // From what describe_as_json wrote. Throws InputError, naming `path`, if it is damaged or of a newer format.
  static ModelFile parse(const std::string& json, const std::string& path);

  std::string shape;
  std::vector<std::string> by;
  std::string time;                                       // the column of --time, if any
  std::map<std::string, std::vector<Column>> columns;     // by parameter
  std::map<std::string, std::string> tables;              // likewise, where that was not the input
  std::map<std::string, Value> arguments;                 // likewise
  std::map<std::string, std::vector<std::string>> terms;  // by return value
};

}  // namespace fanfold::jobs
