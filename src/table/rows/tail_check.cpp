// Follows a tail as unpacking does, but trusts none of its lengths.

#include <arrow/type.h>

#include <algorithm>

#include "table/array_access.h"
#include "table/rows/bytes.h"
#include "table/rows/row_codec.h"

namespace fanfold::table {
namespace {

using rows::Layout;
using rows::Shape;

// Each method says whether what it passed was there.
class TailWalk {
 public:
  explicit TailWalk(std::string_view tail) : left_(tail) {}

  [[nodiscard]] bool at_end() const { return left_.empty(); }

  bool pass_string() {
    std::uint64_t size = 0;
    return get_varint(size) && pass_bytes(size);
  }

  bool pass_present(const Shape& shape, std::uint64_t count) {
    if (shape.layout == Layout::nothing) return true;
    if (shape.layout == Layout::bit) return pass_bytes(count);
    if (shape.layout == Layout::fixed) return !__builtin_mul_overflow(count, shape.width, &count) && pass_bytes(count);
    if (shape.layout == Layout::structure) {
      return std::ranges::all_of(shape.children, [&](const Shape& member) { return pass_run(member, count); });
    }
    for (; count > 0; --count) {
      if (!(shape.is_string() ? pass_string() : pass_list_or_choice(shape))) return false;
    }
    return true;
  }

 private:
  // A run of nulls takes no bytes, so only this limit on its length keeps sums of sizes from overflowing.
  bool get_varint(std::uint64_t& number) {
    number = 0;
    for (unsigned shift = 0; shift < 42 && !left_.empty(); shift += 7) {
      const std::uint64_t byte = static_cast<unsigned char>(left_.front());
      left_.remove_prefix(1);
      number |= (byte & (rows::kMoreFollows - 1)) << shift;
      if (byte < rows::kMoreFollows) return true;
    }
    return false;
  }

  bool pass_bytes(std::uint64_t count) {
    if (count > left_.size()) return false;
    left_.remove_prefix(count);
    return true;
  }

  bool pass_run(const Shape& shape, std::uint64_t count) {
    std::uint64_t stretch = 0;
    for (bool of_present = true; count > 0; of_present = !of_present, count -= stretch) {
      if (!get_varint(stretch) || stretch > count) return false;
      if (of_present && stretch > 0 && !pass_present(shape, stretch)) return false;
    }
    return true;
  }

  bool pass_list_or_choice(const Shape& shape) {
    std::uint64_t number = 0;
    if (!get_varint(number)) return false;
    if (!shape.is_union()) {
      return (shape.layout != Layout::fixed_list || number == shape.width) && pass_run(shape.children.front(), number);
    }
    const std::vector<int>& children =
        static_cast<const arrow::UnionType&>(storage_type(*shape.field->type())).child_ids();
    return number < children.size() && children[number] >= 0 && pass_run(shape.children[children[number]], 1);
  }

  std::string_view left_;
};

}  // namespace

bool RowCodec::is_whole(const char* head, std::string_view tail) const {
  TailWalk walk(tail);
  for (const rows::Slot& slot : tail_slots_) {
    if (slot.shape.is_string()) {
      if (!walk.pass_string()) return false;
    } else if ((head[slot.null_byte()] & slot.null_mask()) == 0 && !walk.pass_present(slot.shape, 1)) {
      return false;
    }
  }
  return walk.at_end();
}

}  // namespace fanfold::table
