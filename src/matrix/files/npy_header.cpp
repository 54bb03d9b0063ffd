#include "matrix/files/npy_header.h"

#include <set>

#include "base/error.h"
#include "matrix/number_text.h"

namespace fanfold::files {
namespace {

class DictionaryReader {
 public:
  DictionaryReader(std::string_view dictionary, const std::string& path) : rest_(dictionary), path_(path) {}

  NpyHeader read() {
    NpyHeader header;
    std::set<std::string_view> keys;
    expect("{");
    read_items("}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (take_if("[")) fail<InputError>("`{}` holds records with named fields; save a plain array", path_);
        header.type = string();
      } else if (key == "fortran_order") {
        header.fortran_order = take_if("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape") {
        expect("(");
        read_items(")", [&] { header.shape.push_back(size()); });
      } else {
        reject(text("has the unknown key {}", in_quotes(key)));
      }
      if (!keys.insert(key).second) reject(text("gives `{}` twice", key));
    });
    if (keys.size() != 3) reject("lacks `descr`, `fortran_order` or `shape`");
    return header;
  }

 private:
  template <class ReadItem>
  void read_items(std::string_view closer, ReadItem read_item) {
    while (!take_if(closer)) {
      read_item();
      if (!take_if(",")) return expect(closer);
    }
  }

  bool take_if(std::string_view mark) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  void expect(std::string_view mark) {
    if (!take_if(mark)) reject(text("has {} in place of `{}`", in_quotes(rest_), mark));
  }

  std::string_view take(std::size_t most) {
    const std::string_view taken = rest_.substr(0, most);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view string() {
    const std::string_view quote = trimmed(rest_).starts_with('"') ? "\"" : "'";
    expect(quote);
    const std::string_view content = take(rest_.find(quote));
    expect(quote);
    return content;
  }

  Index size() {
    const auto size = parse_integer(take(rest_.find_first_not_of("0123456789")));
    if (!size) reject("has a shape that is not made of sizes");
    take_if("L");  // as Python 2 wrote them
    return *size;
  }

  [[noreturn]] void reject(std::string_view fault) const {
    fail<InputError>("`{}` is damaged: its header {}", path_, fault);
  }

  std::string_view rest_;
  const std::string& path_;
};

}  // namespace

NpyHeader NpyHeader::parse(std::string_view dictionary, const std::string& path) {
  return DictionaryReader(dictionary, path).read();
}

std::string npy_preamble(Index rows, Index cols) {
  // The whole is 128 bytes, which aligns the cells and has room for any shape.
  constexpr char kDictionaryBytes = 118;
  const std::string dictionary = text("{{'descr': '<f8', 'fortran_order': False, 'shape': ({}, {}), }}", rows, cols);
  const std::string version_and_length{1, 0, kDictionaryBytes, 0};
  return text("{}{}{:{}}\n", kNpyMagic, version_and_length, dictionary, kDictionaryBytes - 1);
}

}  // namespace fanfold::files
