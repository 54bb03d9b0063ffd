#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace fanfold::pool::volcano {

// Both count from 1.
struct Position {
  int line = 1;
  int column = 1;
};

// A YAML value with its merge keys resolved. An alias is the very value that it names.
struct Value {
  enum class Kind : std::uint8_t { null, scalar, list, mapping };
  struct Entry {
    const Value* key;  // a scalar, unique in its mapping
    const Value* value;
  };

  Kind kind = Kind::null;
  Position position;
  std::string scalar;
  std::vector<const Value*> items;
  std::vector<Entry> entries;
  int block_indent = -1;  // of the lines of a `|` scalar
};

// Where a text came from: a file, or a scalar in one.
struct Origin {
  std::string_view file;
  const Value* within = nullptr;

  // "job.yaml:9:7"
  [[nodiscard]] std::string place(Position position) const;
};

// Shows `visit` each document that is not empty. Throws InputError for bad syntax, a repeated key, and for nesting or
// aliases beyond all reason, so a visitor may recurse and follow aliases freely.
void parse_yaml(std::string_view text, const Origin& origin, FunctionRef<void(const Value&)> visit);

}  // namespace fanfold::pool::volcano
