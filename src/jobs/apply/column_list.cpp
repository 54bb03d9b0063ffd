#include <algorithm>

#include "base/error.h"
#include "fanfold/apply.h"

namespace fanfold {
namespace {

class ColumnListParser {
 public:
  ColumnListParser(std::string_view list, std::string_view asker) : list_(list), rest_(list), asker_(asker) {}

  std::vector<std::string> parse() {
    std::vector<std::string> names;
    do {
      skip_spaces();
      std::string name = take('`') ? quoted_name() : plain_name();
      if (std::ranges::find(names, name) != names.end()) refuse(text("names `{}` twice", name));
      names.push_back(std::move(name));
      skip_spaces();
    } while (take(','));
    if (!rest_.empty()) refuse("needs a comma after a closing backquote");
    return names;
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    fail<InputError>("{}: the list \"{}\" {}", asker_, list_, problem);
  }

  bool take(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  std::string quoted_name() {
    std::string name;
    while (true) {
      const std::size_t closing = rest_.find('`');
      if (closing == std::string_view::npos) refuse("has a backquote that is never closed");
      name += rest_.substr(0, closing);
      rest_.remove_prefix(closing + 1);
      if (!take('`')) return name;
      name += '`';
    }
  }

  std::string plain_name() {
    std::string_view name = rest_.substr(0, rest_.find(','));
    rest_.remove_prefix(name.size());
    while (name.ends_with(' ')) name.remove_suffix(1);
    if (name.empty()) refuse("has an empty name");
    if (name.find('`') != std::string_view::npos) refuse("has a backquote within a name; quote the name and double it");
    if (const std::size_t at = name.find_first_of(":()*@"); at != std::string_view::npos) {
      refuse(
          text("uses `{}`, which is reserved and not supported; if it is part of a column's name, put the name in "
               "backquotes: '`{}`'",
               name[at], name));
    }
    return std::string(name);
  }

  std::string_view list_;
  std::string_view rest_;
  std::string_view asker_;
};

}  // namespace

std::vector<std::string> parse_column_list(std::string_view list, std::string_view asker) {
  return ColumnListParser(list, asker).parse();
}

}  // namespace fanfold
