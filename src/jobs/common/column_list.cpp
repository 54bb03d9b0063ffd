#include <algorithm>

#include "base/error.h"
#include "fanfold/shuffle.h"
#include "jobs/common/column_selection.h"

namespace fanfold {
namespace {

using Item = jobs::ColumnSelection::Item;

class ColumnListParser {
 public:
  ColumnListParser(std::string_view list, std::string_view asker, bool with_directions)
      : list_(list), rest_(list), asker_(asker), with_directions_(with_directions) {}

  std::vector<SortColumn> parse() {
    std::vector<SortColumn> columns;
    do {
      skip_spaces();
      std::string name = take('`') ? quoted_name() : plain_name(with_directions_ ? ",:" : ",", ":()*@");
      if (std::ranges::count(columns, name, &SortColumn::name) > 0) refuse(text("names `{}` twice", name));
      skip_spaces();
      columns.push_back({std::move(name), with_directions_ && take(':') && is_descending()});
    } while (take(','));
    if (!rest_.empty()) refuse("needs a comma after a closing backquote");
    return columns;
  }

  jobs::ColumnSelection parse_selection() {
    jobs::ColumnSelection selection;
    do {
      const std::string table = table_prefix();
      if (selection.items.empty()) selection.table = table;
      if (!table.empty() && table != selection.table) refuse("takes columns from two tables, but a matrix has one");
      Item item = selected_item();
      if (std::ranges::count(selection.items, item.text, &Item::text) > 0) refuse(text("names `{}` twice", item.text));
      selection.items.push_back(std::move(item));
      skip_spaces();
    } while (take(','));
    if (!rest_.empty()) refuse("needs a comma after a closing backquote or parenthesis");
    return selection;
  }

 private:
  std::string table_prefix() {
    skip_spaces();
    const std::size_t mark = rest_.find_first_of(",:()*@`");
    if (mark == std::string_view::npos || mark == 0 || rest_[mark] != ':') return {};
    const std::string table(word_before(":"));
    take(':');
    skip_spaces();
    return table;
  }

  Item selected_item() {
    if (take('`')) return {.text = quoted_name()};
    if (take("cat(")) return factor();
    const std::string name = plain_name(",", ":()@");
    return {name.find('*') == std::string::npos ? Item::Kind::name : Item::Kind::pattern, name};
  }

  Item factor() {
    skip_spaces();
    Item item{Item::Kind::factor, take('`') ? quoted_name() : plain_name(",)", ":(*@")};
    if (take_spaced(",")) {
      if (!take_spaced("ref") || !take_spaced("="))
        refuse("has more than a column in cat(); write cat(column,ref=LEVEL)");
      item.reference = take('`') ? quoted_name() : std::string(word_before(",)"));
    }
    if (!take_spaced(")")) refuse("has a `cat(` that does not end after its column or its `ref=LEVEL`");
    return item;
  }

  bool take_spaced(std::string_view word) {
    skip_spaces();
    const bool found = take(word);
    skip_spaces();
    return found;
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    fail<InputError>("{}: the list \"{}\" {}", asker_, list_, problem);
  }

  bool take(char letter) { return take({&letter, 1}); }
  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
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

  std::string_view word_before(std::string_view stops) {
    std::string_view word = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(word.size());
    while (word.ends_with(' ')) word.remove_suffix(1);
    return word;
  }

  bool is_descending() {
    skip_spaces();
    const std::string_view word = word_before(",");
    const bool descending = word == "desc" || word == "DESC" || word == "descending";
    if (!descending && word != "asc" && word != "ASC" && word != "ascending") {
      refuse(text("has `:{}`, which is neither `:asc` nor `:desc`; a name with a colon goes in backquotes", word));
    }
    return descending;
  }

  std::string plain_name(std::string_view stops, std::string_view reserved) {
    const std::string_view name = word_before(stops);
    if (name.empty()) refuse("has an empty name");
    if (name.find('`') != std::string_view::npos) refuse("has a backquote within a name; quote the name and double it");
    if (const std::size_t at = name.find_first_of(reserved); at != std::string_view::npos) {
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
  bool with_directions_;
};

}  // namespace

std::vector<std::string> parse_column_list(std::string_view list, std::string_view asker) {
  std::vector<std::string> names;
  for (SortColumn& column : ColumnListParser(list, asker, false).parse()) names.push_back(std::move(column.name));
  return names;
}

jobs::ColumnSelection jobs::parse_column_selection(std::string_view list, std::string_view asker) {
  return ColumnListParser(list, asker, false).parse_selection();
}

std::string jobs::spelt_for_list(std::string_view name) {
  if (!name.empty() && name.find_first_of(",:()*@`") == std::string_view::npos) return std::string(name);
  std::string quoted = "`";
  for (const char letter : name) quoted.append(letter == '`' ? 2 : 1, letter);
  return quoted + "`";
}

std::vector<SortColumn> parse_sort_list(std::string_view list, std::string_view asker) {
  return ColumnListParser(list, asker, true).parse();
}

}  // namespace fanfold
