#include "table/scan/column_names.h"

#include <arrow/result.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <clocale>
#include <cwctype>

#include "base/error.h"
#include "base/printable.h"
#include "base/suggest.h"

namespace fanfold::table {
namespace {

std::string in_lower_case(const std::string& name) {
  // The user's own locale must not change which columns match.
  static locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::wstring letters = arrow::util::UTF8ToWideString(name).ValueOr(L"");
  if (letters.empty()) return name;
  for (wchar_t& letter : letters)
    letter = static_cast<wchar_t>(unicode != nullptr ? towlower_l(letter, unicode) : std::towlower(letter));
  return arrow::util::WideStringToUTF8(letters).ValueOr(name);
}

}  // namespace

std::string list_of(std::span<const std::string> names) {
  constexpr std::size_t kMostListed = 20;
  constexpr std::size_t kLongestName = 60;
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), kMostListed))) {
    list += text("{}`{:.{}}`", list.empty() ? "" : ", ", printable(name), kLongestName);
  }
  return names.size() > kMostListed ? text("{} and {} more", list, names.size() - kMostListed) : list;
}

void ColumnNames::add_file(std::span<const std::string> names) {
  std::unordered_map<std::string, std::string_view> seen;
  for (const std::string& name : names) {
    if (column_of_spelling_.emplace(name, name).second) all_.push_back(name);
    const auto earlier = seen.emplace(in_lower_case(name), name).first;
    if (earlier->second != name) told_apart_.insert(earlier->first);
  }
}

void ColumnNames::settle(const Warn& warn) {
  std::vector<std::vector<std::string>> columns;  // the spellings of each
  std::unordered_map<std::string, std::size_t> places;
  for (const std::string& name : all_) {
    const std::string lower = in_lower_case(name);
    const std::size_t place =
        told_apart_.contains(lower) ? columns.size() : places.emplace(lower, columns.size()).first->second;
    if (place == columns.size()) columns.emplace_back();
    columns[place].push_back(name);
  }
  all_.clear();
  for (const std::vector<std::string>& spellings : columns) {
    // Not the first, so that the files' order cannot matter.
    all_.push_back(std::ranges::max(spellings));
    for (const std::string& spelling : spellings) column_of_spelling_[spelling] = all_.back();
    if (spellings.size() > 1)
      warn(text("the columns {} of different files are read as one, `{}`", list_of(spellings), all_.back()));
  }
}

const std::string& ColumnNames::of(const std::string& spelling) const { return column_of_spelling_.at(spelling); }

std::string ColumnNames::find(const std::string& name, std::string_view asker, std::string_view owner) const {
  if (column_of_spelling_.contains(name)) return of(name);
  std::vector<std::string> matches;
  const std::string lower = in_lower_case(name);
  std::ranges::copy_if(all_, std::back_inserter(matches),
                       [&](const std::string& other) { return in_lower_case(other) == lower; });
  if (matches.size() == 1) return matches.front();
  if (!matches.empty()) fail<InputError>("{}: `{}` could be any of the columns {}", asker, name, list_of(matches));
  fail<InputError>("{}: {} has no column `{}`; did you mean `{:.60}`?\n  its columns are {}", asker, owner, name,
                   printable(nearest_name(name, all_).value_or("")), list_of(all_));
}

}  // namespace fanfold::table
