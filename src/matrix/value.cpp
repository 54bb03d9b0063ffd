#include "matrix/value.h"

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "base/room.h"

namespace fanfold {

template <class Content>
struct Value::BoxOf : Box {
  explicit BoxOf(Content value) : content(std::move(value)) {}
  Content content;
};

Value::Value(std::string value) : kind_(Kind::string) {
  require_room(sizeof(BoxOf<std::string>) + value.size());
  box_ = new BoxOf<std::string>(std::move(value));
}

Value::Value(List value) : kind_(Kind::list) {
  require_room(sizeof(BoxOf<List>) + (value.entries.size() * sizeof(Value)));
  box_ = new BoxOf<List>(std::move(value));
}

const std::string& Value::string() const { return static_cast<const BoxOf<std::string>*>(box_)->content; }

const List& Value::list() const { return static_cast<const BoxOf<List>*>(box_)->content; }

List& Value::mutable_list() {
  if (box_->owners.load(std::memory_order_acquire) > 1) *this = Value(list());
  return static_cast<BoxOf<List>*>(box_)->content;
}

void Value::release_box() noexcept {
  if (box_->owners.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  if (is(Kind::string)) {
    delete static_cast<BoxOf<std::string>*>(box_);
    return;
  }
  // Lists can be nested deeper than the stack, so those that die with this one are emptied in a loop.
  const auto entries_of = [](Box* box) -> auto& { return static_cast<BoxOf<List>*>(box)->content.entries; };
  std::vector<Value> dying = std::move(entries_of(box_));
  delete static_cast<BoxOf<List>*>(box_);
  while (!dying.empty()) {
    const Value last = std::move(dying.back());
    dying.pop_back();
    if (last.is(Kind::list) && last.box_->owners.load(std::memory_order_acquire) == 1) {
      std::ranges::move(entries_of(last.box_), std::back_inserter(dying));
    }
  }
}

std::string describe(const Value& value) {
  switch (value.kind()) {
    case Kind::none: return "no value";
    case Kind::boolean: return "a boolean";
    case Kind::integer: return "an integer";
    case Kind::real: return "a double";
    case Kind::string: return "a string";
    case Kind::list: return text("a list of {}", value.list().entries.size());
    case Kind::matrix: return text("a {} matrix", value.matrix().shape_text());
  }
  bug("a value of no kind");
}

}  // namespace fanfold
