#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "matrix/matrix.h"

namespace fanfold {

// `none` is a variable that was never set, or an argument that was left out.
enum class Kind : std::uint8_t { none, boolean, integer, real, string, list, matrix };

struct List;

// What a variable holds: two words, of which the second owns a share of a string, list or matrix.
class Value {
 public:
  Value() noexcept : integer_(0) {}
  explicit Value(bool value) noexcept : kind_(Kind::boolean), integer_(value ? 1 : 0) {}
  explicit Value(std::int64_t value) noexcept : kind_(Kind::integer), integer_(value) {}
  explicit Value(double value) noexcept : kind_(Kind::real), real_(value) {}
  explicit Value(std::string value);
  explicit Value(const char* value) : Value(std::string(value)) {}
  explicit Value(List value);
  Value(Matrix value) noexcept : kind_(Kind::matrix), matrix_(std::move(value)) {}

  Value(const Value& other) noexcept : kind_(other.kind_) {
    if (kind_ == Kind::matrix) {
      new (&matrix_) Matrix(other.matrix_);
      return;
    }
    copy_payload(other);
    if (is_boxed()) box_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  Value(Value&& other) noexcept : kind_(std::exchange(other.kind_, Kind::none)) { copy_payload(other); }
  Value& operator=(Value other) noexcept {
    reset();
    kind_ = std::exchange(other.kind_, Kind::none);
    copy_payload(other);
    return *this;
  }
  ~Value() { reset(); }

  void reset() noexcept {
    if (kind_ == Kind::matrix) {
      matrix_.~Matrix();
    } else if (is_boxed()) {
      release_box();
    }
    kind_ = Kind::none;
  }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is(Kind kind) const { return kind_ == kind; }
  // A boolean, an integer or a double.
  [[nodiscard]] bool is_number() const { return kind_ >= Kind::boolean && kind_ <= Kind::real; }
  [[nodiscard]] bool is_scalar() const { return is_number() || is(Kind::string); }

  // Each needs the kind that it names; matrix/convert.h has the checked conversions.
  [[nodiscard]] bool boolean() const { return integer_ != 0; }
  [[nodiscard]] std::int64_t integer() const { return integer_; }
  [[nodiscard]] double real() const { return real_; }
  [[nodiscard]] double number() const { return is(Kind::real) ? real_ : static_cast<double>(integer_); }
  [[nodiscard]] const std::string& string() const;
  [[nodiscard]] const List& list() const;
  [[nodiscard]] const Matrix& matrix() const { return matrix_; }
  [[nodiscard]] Matrix& matrix() { return matrix_; }
  // Copies the list first if it is shared.
  [[nodiscard]] List& mutable_list();

 private:
  struct Box {
    std::atomic<std::int64_t> owners = 1;
  };
  template <class Content>
  struct BoxOf;

  [[nodiscard]] bool is_boxed() const { return kind_ == Kind::string || kind_ == Kind::list; }
  void copy_payload(const Value& other) noexcept { std::memcpy(&integer_, &other.integer_, sizeof integer_); }
  void release_box() noexcept;

  Kind kind_ = Kind::none;
  union {
    std::int64_t integer_;
    double real_;
    Box* box_;
    Matrix matrix_;
  };
};

struct List {
  std::vector<Value> entries;
  std::vector<std::string> names;  // one per entry, or empty in an unnamed list
};

// For messages: "a 3x2 matrix", "an integer", "a list of 2".
std::string describe(const Value& value);

}  // namespace fanfold
