#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/record/cursor.h"

namespace fanfold::trace {

// The names of this process's events and roles. They outlive files, so each new file gets all of them.
class Names {
 public:
  // The id of a name that could not be defined, and of a static one whose constructor has not run yet.
  static constexpr std::uint32_t kUnnamed = 0;

  // The first definition of a text decides its flags and its unit.
  std::uint32_t define(std::string_view text, unsigned flags, std::string_view unit);
  // Writes all names to `file`, and from then on each new one. Null for no file.
  void write_to(TraceFile* file);

 private:
  struct Definition {
    std::string text;
    std::string unit;
    unsigned flags;
  };

  void write(std::uint32_t id);

  std::vector<Definition> definitions_;  // from id 1
  std::unordered_map<std::string, std::uint32_t> event_ids_;
  std::unordered_map<std::string, std::uint32_t> role_ids_;
  bool has_warned_ = false;
  TraceFile* file_ = nullptr;
  Cursor cursor_;
};

}  // namespace fanfold::trace
