#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fanfold::fuzz {

using Seeds = std::vector<std::string>;

// A way into a parser. It throws InputError or JobError if the input is refused; anything else is a finding.
// It may use files in the working folder, which enter_scratch_folder() has made its own.
struct Entry {
  char mark;  // the first byte of its inputs, unless its target has no other entry
  void (*run)(std::string_view input);
  // Inputs that it accepts. Those that are easier to write in Python are in seeds.py.
  Seeds (*seeds)() = nullptr;
};

struct Target {
  // The refusal's message, or empty if the input was accepted.
  [[nodiscard]] std::string run(std::string_view input) const;
  [[nodiscard]] Seeds seeds() const;

  std::string_view name;
  std::vector<Entry> entries;
};

const std::vector<Target>& all_targets();

// Makes an empty working folder, which is removed at exit.
void enter_scratch_folder();
void write_file(const std::string& path, std::string_view bytes);
std::string read_file(const std::string& path);
// Leaves an empty folder at `path`.
void empty_folder(const std::string& path);

// An input is cut into files or messages at a mark rather than by lengths, which any insertion would spoil.
std::vector<std::string_view> pieces_of(std::string_view input);
std::string joined(std::span<const std::string> pieces);
inline std::string joined(std::initializer_list<std::string> pieces) { return joined(std::span(pieces)); }

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Takes a value off the front, with zeros for the bytes that are missing.
template <class T>
T take(std::string_view& bytes) {
  T value{};
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

// Makes a finding of a wrong result.
void expect(bool holds, std::string_view what);

}  // namespace fanfold::fuzz
