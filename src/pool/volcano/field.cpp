#include "pool/volcano/field.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/suggest.h"
#include "pool/volcano/quantity.h"

namespace fanfold::pool::volcano {
namespace {

constexpr std::size_t kLongestName = 253;
constexpr std::size_t kMostNamesListed = 12;

std::string_view describe(Value::Kind kind) {
  return kind == Value::Kind::mapping ? "a mapping" : kind == Value::Kind::list ? "a list" : "a single value";
}

bool is_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && std::ranges::all_of(name, [](unsigned char letter) {
    return letter < 128 && (std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.');
  });
}

}  // namespace

std::string help_with_name(std::string_view name, std::span<const std::string> names) {
  if (const auto near = similar_name(name, names)) return text("did you mean `{}`?", *near);
  std::string listed;
  for (const std::string& known : names.first(std::min(names.size(), kMostNamesListed)))
    listed += text("{}`{}`", listed.empty() ? "" : ", ", known);
  return text("the choices are {}{}", listed, names.size() > kMostNamesListed ? " and more" : "");
}

Field::Field(const Value* value, const Field& parent, std::string key, Position position)
    : value_(value), origin_(parent.origin_), parent_(&parent), key_(std::move(key)), position_(position) {}

std::string Field::place() const {
  return origin_.place(*this && value_->kind == Value::Kind::scalar ? value_->position : position_);
}

std::string Field::path() const {
  if (parent_ == nullptr) return {};
  const std::string above = parent_->path();
  if (*parent_ && parent_->value_->kind == Value::Kind::list) return text("{}[{}]", above, key_);
  return above.empty() ? key_ : text("{}.{}", above, key_);
}

void Field::refuse(std::string_view problem) const {
  fail<InputError>("{}: {}: {}", place(), parent_ == nullptr ? "this document" : text("`{}`", path()), problem);
}

void Field::expect(Value::Kind kind) const {
  if (*this && value_->kind != kind) refuse(text("must be {}, not {}", describe(kind), describe(value_->kind)));
}

Field& Field::operator[](std::string_view key) {
  expect(Value::Kind::mapping);
  is_opened_ = true;
  if (const auto known = std::ranges::find(children_, key, &Field::key_); known != children_.end()) return *known;
  if (*this) {
    for (const Value::Entry& entry : value_->entries) {
      if (entry.key->scalar == key)
        return children_.emplace_back(entry.value, *this, std::string(key), entry.key->position);
    }
  }
  return children_.emplace_back(nullptr, *this, std::string(key), position_);
}

std::list<Field>& Field::items() {
  expect(Value::Kind::list);
  if (*this && !std::exchange(is_listed_, true)) {
    for (const Value* item : value_->items)
      children_.emplace_back(item, *this, std::to_string(children_.size()), item->position);
  }
  return children_;
}

std::list<Field>& Field::entries() {
  expect(Value::Kind::mapping);
  if (*this && !std::exchange(is_listed_, true)) {
    for (const Value::Entry& entry : value_->entries)
      children_.emplace_back(entry.value, *this, entry.key->scalar, entry.key->position);
  }
  return children_;
}

Field& Field::required() {
  if (*this) return *this;
  if (value_ != nullptr) refuse("has no value");
  if (!*parent_) refuse("is missing");
  std::vector<std::string> keys;
  for (const Value::Entry& entry : parent_->value_->entries) keys.push_back(entry.key->scalar);
  const auto near = similar_name(key_, keys);
  refuse(near ? text("is missing; is `{}` meant to be it?", *near) : "is missing");
}

std::string Field::string(std::string_view otherwise) const {
  expect(Value::Kind::scalar);
  return *this ? value_->scalar : std::string(otherwise);
}

std::vector<std::string> Field::strings() {
  std::vector<std::string> all;
  for (Field& item : items()) all.push_back(item.required().string());
  return all;
}

std::string Field::name(std::string_view otherwise) const {
  std::string written = string();
  if (written.empty()) return std::string(otherwise);
  if (!is_name(written))
    refuse(text("a name is up to {} ASCII letters, digits, `-`, `_` and `.`, unlike `{:.60}`", kLongestName, written));
  return written;
}

std::string Field::choice(std::span<const std::string> names, std::string_view otherwise) const {
  std::string written = string(otherwise);
  if (std::ranges::find(names, written) == names.end())
    refuse(text("cannot be `{}`; {}", written, help_with_name(written, names)));
  return written;
}

bool Field::flag(bool otherwise) const {
  if (!*this) return otherwise;
  const std::string written = string();
  // Kubernetes reads YAML 1.1, which has all of these.
  constexpr std::array kWords{"true", "false", "yes", "no", "on", "off", "y", "n"};
  for (std::size_t at = 0; at < kWords.size(); ++at) {
    if (strcasecmp(written.c_str(), kWords[at]) == 0) return at % 2 == 0;
  }
  refuse(text("must be true or false, not `{}`", written));
}

std::optional<double> Field::number(double least, double most) const {
  if (!*this) return std::nullopt;
  const std::string written = string();
  const char* last = written.data() + written.size();
  double number = 0;
  const auto [end, error] = std::from_chars(written.data() + (written.starts_with('+') ? 1 : 0), last, number);
  if (error == std::errc::invalid_argument || end != last) refuse(text("must be a plain number, not `{}`", written));
  if (error != std::errc() || !(number >= least && number <= most))
    refuse(text("must be from {:.0f} to {:.0f}, not {}", least, most, written));
  return number;
}

std::optional<std::int64_t> Field::integer(std::int64_t least, std::int64_t most) const {
  const std::optional<double> read = number(static_cast<double>(least), static_cast<double>(most));
  if (!read) return std::nullopt;
  const std::string& written = value_->scalar;
  if (*read != std::floor(*read)) refuse(text("must be a whole number, not {}", written));
  if (std::abs(*read) >= 8 && written[written.find_first_not_of("+-")] == '0')
    refuse(text("Kubernetes may read {} as octal; leave out the leading 0", written));
  return static_cast<std::int64_t>(*read);
}

std::int64_t Field::quantity() const {
  if (!*this) refuse("has no value");
  const std::string written = string();
  // Any other name without a domain is a user's own resource, but these are surely slips.
  for (const char* usual : {sched::kCpu, sched::kMemory, sched::kGpu}) {
    const bool is_slip =
        strcasecmp(key_.c_str(), usual) == 0 || key_ == text("{}s", usual) ||
        (usual == std::string_view(sched::kMemory) && similar_name(key_, std::array{std::string(usual)}));
    if (is_slip && key_ != usual) refuse(text("is not a resource; did you mean `{}`?", usual));
  }
  try {
    return parse_quantity(key_, written);
  } catch (const InputError& error) {
    refuse(error.what());
  }
}

sched::Resources Field::resources() {
  sched::Resources amounts;
  for (const Field& entry : entries()) amounts.emplace(entry.key_, entry.quantity());
  return amounts;
}

sched::Labels Field::labels() {
  sched::Labels labels;
  for (const Field& entry : entries()) labels.emplace(entry.key_, entry.string());
  return labels;
}

void Field::report_ignored(const std::string& document, std::vector<IgnoredField>& ignored) const {
  if (!*this) return;
  if (why_ignored_) {
    ignored.push_back({origin_.place(position_), document, path(), *why_ignored_});
    return;
  }
  if (is_listed_) {
    for (const Field& child : children_) child.report_ignored(document, ignored);
  }
  if (!is_opened_) return;
  for (const Value::Entry& entry : value_->entries) {
    if (entry.value->kind == Value::Kind::null) continue;
    const std::string& key = entry.key->scalar;
    if (const auto asked = std::ranges::find(children_, key, &Field::key_); asked != children_.end()) {
      asked->report_ignored(document, ignored);
      continue;
    }
    std::vector<std::string> missing;
    for (const Field& child : children_) {
      if (child.value_ == nullptr) missing.push_back(child.key_);
    }
    const auto near = similar_name(key, missing);
    ignored.push_back({origin_.place(entry.key->position), document,
                       Field(entry.value, *this, key, entry.key->position).path(),
                       near ? text("did you mean `{}`?", *near) : ""});
  }
}

}  // namespace fanfold::pool::volcano
