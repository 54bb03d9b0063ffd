#include "jobs/apply/column_choice.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "jobs/apply/side_table.h"

namespace fanfold::jobs {
namespace {

using Item = ColumnSelection::Item;

// Only `*` is special in a list.
bool matches(std::string_view pattern, const std::string& name) {
  std::string escaped;
  for (const char letter : pattern) {
    if (letter == '?' || letter == '[' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return fnmatch(escaped.c_str(), name.c_str(), 0) == 0;
}

std::string as_list(const ColumnSelection& selection) {
  std::string list;
  for (const Item& item : selection.items) {
    const std::string name = spelt_for_list(item.text);
    const std::string reference = item.reference ? ",ref=" + spelt_for_list(*item.reference) : "";
    list += (list.empty() ? "" : ",") + (item.kind == Item::Kind::factor ? text("cat({}{})", name, reference) : name);
  }
  return list;
}

}  // namespace

void respell(ColumnSelection& selection, const table::Dataset& dataset, std::string_view asker) {
  std::vector<std::string> names;
  for (Item& item : selection.items) {
    if (item.kind == Item::Kind::pattern) continue;
    item.text = dataset.column_named(item.text, asker);
    if (std::ranges::count(names, item.text) > 0) fail<InputError>("{}: the list names `{}` twice", asker, item.text);
    names.push_back(item.text);
  }
}

void expand_patterns(ColumnSelection& selection, const table::Dataset& dataset, std::vector<std::string> taken,
                     std::string_view asker) {
  std::vector<Item> items;
  for (const Item& item : selection.items) {
    if (item.kind != Item::Kind::pattern) {
      items.push_back(item);
      continue;
    }
    const std::size_t before = items.size();
    std::vector<std::string> left_out;
    for (const std::string& name : dataset.column_names()) {
      if (!matches(item.text, name)) continue;
      if (std::ranges::find(taken, name) != taken.end()) {
        left_out.push_back(name);
      } else {
        items.push_back({.text = name});
      }
    }
    for (const Item& added : std::span(items).subspan(before)) taken.push_back(added.text);
    if (items.size() > before) continue;
    fail<InputError>("{}: `{}` matches no column{}", asker, item.text,
                     left_out.empty() ? "\n  the columns are " + table::list_of(dataset.column_names())
                                      : text(" but {}, which the job already uses", table::list_of(left_out)));
  }
  selection.items = std::move(items);
}

ColumnSelection selection_of(std::span<const ModelFile::Column> trained) {
  ColumnSelection selection;
  for (const auto& [name, factor] : trained) {
    Item& item = selection.items.emplace_back(factor ? Item::Kind::factor : Item::Kind::name, name);
    if (factor) item.reference = factor->reference_level();
  }
  return selection;
}

void order_like(ColumnSelection& selection, const ColumnSelection& other) {
  if (!std::ranges::is_permutation(selection.items, other.items, {}, &Item::text, &Item::text)) return;
  std::ranges::sort(selection.items, {},
                    [&](const Item& item) { return std::ranges::find(other.items, item.text, &Item::text); });
}

void order_as_trained(ColumnSelection& selection, const ColumnSelection& wanted, std::string_view subject) {
  std::vector<Item> left = selection.items;
  std::vector<Item> ordered;
  for (const Item& column : wanted.items) {
    auto found = std::ranges::find(left, column.text, &Item::text);
    if (found == left.end()) {
      found = std::ranges::find_if(left, [&](const Item& item) { return is_same_name(item.text, column.text); });
    }
    if (found == left.end() || found->kind != column.kind) break;
    if (found->reference && found->reference != column.reference) break;
    ordered.push_back(*found);
    left.erase(found);
  }
  if (!left.empty() || ordered.size() != wanted.items.size()) {
    fail<InputError>("{} fitted with other columns\n  fitted with: {}\n  given:       {}", subject, as_list(wanted),
                     as_list(selection));
  }
  selection.items = std::move(ordered);
}

}  // namespace fanfold::jobs
