#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pool/volcano/documents.h"
#include "pool/volcano/tree.h"

namespace fanfold::pool::volcano {

// A place in a document, which may hold nothing. It remembers what was asked of it, so whatever no reader has asked
// for can be reported as ignored. A value of the wrong kind is an InputError that gives the place and the path.
class Field {
 public:
  Field(const Value* value, const Origin& origin) : value_(value), origin_(origin), position_(value->position) {}
  Field(const Value* value, const Field& parent, std::string key, Position position);
  Field(const Field&) = delete;
  Field& operator=(const Field&) = delete;

  // Null counts as nothing.
  explicit operator bool() const { return value_ != nullptr && value_->kind != Value::Kind::null; }
  [[nodiscard]] const Value& value() const { return *value_; }
  [[nodiscard]] const Origin& origin() const { return origin_; }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] std::string place() const;

  Field& operator[](std::string_view key);
  // Every item of a list, or every entry of a mapping. Neither goes together with [].
  std::list<Field>& items();
  std::list<Field>& entries();

  Field& required();
  [[nodiscard]] std::string string(std::string_view otherwise = {}) const;
  [[nodiscard]] std::vector<std::string> strings();
  // Safe to show on a terminal, and to put in JSON as it is.
  [[nodiscard]] std::string name(std::string_view otherwise = {}) const;
  // The text must be one of `names`.
  [[nodiscard]] std::string choice(std::span<const std::string> names, std::string_view otherwise) const;
  [[nodiscard]] bool flag(bool otherwise) const;
  [[nodiscard]] std::optional<double> number(double least, double most) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::int64_t least, std::int64_t most) const;
  // The amount of the resource that its key names.
  [[nodiscard]] std::int64_t quantity() const;
  [[nodiscard]] sched::Resources resources();
  [[nodiscard]] sched::Labels labels();

  [[noreturn]] void refuse(std::string_view problem) const;
  // Has it reported although it was asked for.
  void ignore(std::string why = {}) { why_ignored_ = std::move(why); }
  void report_ignored(const std::string& document, std::vector<IgnoredField>& ignored) const;

 private:
  [[nodiscard]] std::string path() const;
  void expect(Value::Kind kind) const;

  const Value* value_;
  const Origin& origin_;
  const Field* parent_ = nullptr;
  std::string key_;    // or the index
  Position position_;  // of the key; for what is missing, that of its parent
  bool is_opened_ = false;
  bool is_listed_ = false;
  std::optional<std::string> why_ignored_;
  std::list<Field> children_;
};

// "did you mean `x`?", or else a list of the first few names.
[[nodiscard]] std::string help_with_name(std::string_view name, std::span<const std::string> names);

}  // namespace fanfold::pool::volcano
