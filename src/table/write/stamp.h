#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace fanfold::table {

// What a published output says of the job that made it, in an extended attribute. It lets a job that was killed just
// after publishing be resumed like any other.
struct Stamp {
  static std::optional<Stamp> of(const std::string& path);
  // Does nothing on a file system without extended attributes.
  void put_on(int descriptor) const;

  std::uint64_t facts_digest = 0;
  std::uint64_t bytes = 0;  // of the whole output
  std::string summary;
};

}  // namespace fanfold::table
