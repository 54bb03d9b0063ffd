#pragma once

#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "pool/store/database.h"

// A list in one column: each item as text, followed by a zero byte. A map is its keys and values in turn.
namespace fanfold::pool {

template <class Item>
void append_item(std::string& bytes, const Item& item) {
  if constexpr (requires { item.first; }) {
    append_item(bytes, item.first);
    append_item(bytes, item.second);
  } else {
    bytes += text("{}", item);
    bytes += '\0';
  }
}

template <class List>
Database::Blob as_column(const List& list) {
  Database::Blob column;
  for (const auto& item : list) append_item(column.bytes, item);
  return column;
}

// Returns false if the bytes hold no such item.
template <class Item>
bool take_item(std::string_view& bytes, Item& item) {
  const std::size_t size = bytes.find('\0');
  if (size == std::string_view::npos) return false;
  const std::string_view written = bytes.substr(0, size);
  bytes.remove_prefix(size + 1);
  if constexpr (std::is_integral_v<Item>) {
    const auto [end, error] = std::from_chars(written.begin(), written.end(), item);
    return error == std::errc() && end == written.end();
  } else {
    item = written;
    return true;
  }
}

// From the row's next column.
template <class List>
[[nodiscard]] bool read_list(Database::Rows& row, List& list) {
  const auto column = row.get<std::string>();
  for (std::string_view left = column; !left.empty();) {
    if constexpr (requires { typename List::key_type; }) {
      typename List::key_type key{};
      if (!take_item(left, key) || !take_item(left, list[key])) return false;
    } else if (!take_item(left, list.emplace_back())) {
      return false;
    }
  }
  return true;
}

}  // namespace fanfold::pool
