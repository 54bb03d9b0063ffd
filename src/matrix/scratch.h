#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "matrix/arena.h"
#include "matrix/matrix.h"

namespace fanfold {

// An uninitialised array for an operator's own use, from the thread's arena.
template <class Item>
  requires std::is_trivially_copyable_v<Item>
class Scratch {
 public:
  explicit Scratch(Index size) : size_(size), items_(static_cast<Item*>(arena::allocate(bytes()))) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { arena::release(items_, bytes()); }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Item* data() const { return items_; }
  [[nodiscard]] Item* begin() const { return items_; }
  [[nodiscard]] Item* end() const { return items_ + size_; }
  Item& operator[](Index i) const { return items_[i]; }

 private:
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(Item); }

  Index size_;
  Item* items_;
};

}  // namespace fanfold
