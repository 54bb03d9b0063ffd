#pragma once

// One form of each kernel takes half as long to compile as two.
#define THRUST_FORCE_64_BIT_OFFSET_TYPE

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#ifdef __CUDACC__
#include <cub/util_device.cuh>
#endif

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <vector>

#include "shuffle/device/kernels/records.h"
#include "shuffle/device/runtime.h"

namespace fanfold::shuffle::device::kernels {

// A row's number, or its position in some order. Narrow ones halve the traffic of a sort.
using Index = std::uint32_t;

inline void require_indexable(std::uint64_t rows) {
  if (rows >= std::uint64_t{1} << 31U) throw std::bad_alloc();
}

// Thrust's temporary storage. A stream runs its kernels in order, so the next call may reuse what the last has freed.
class Temporaries {
 public:
  using value_type = char;

  explicit Temporaries(Scratch& scratch) : scratch_(scratch) {}

  // Between calls. It spares the pool the many ever larger requests of a merge sort.
  void reserve(std::size_t bytes) {
    if (bytes <= size_) return;
    block_ = scratch_.allocate(Memory::device, bytes);
    size_ = bytes;
  }

  char* allocate(std::size_t bytes) {
    bytes = aligned(std::max<std::size_t>(bytes, 1));
    if (live_ == 0) reserve(bytes);
    const bool fits = bytes <= size_ - used_;
    char* const memory = fits ? block_ + used_ : scratch_.allocate(Memory::device, bytes);
    if (fits) used_ += bytes;
    ++live_;
    return memory;
  }

  void deallocate(char* /*memory*/, std::size_t /*bytes*/) {
    if (--live_ == 0) used_ = 0;
  }

 private:
  Scratch& scratch_;
  char* block_ = nullptr;
  std::size_t size_ = 0;
  std::size_t used_ = 0;
  std::size_t live_ = 0;
};

// A GPU's threads run in no order. So that a kernel which counts on one fails on the host too, the host takes the even
// elements backwards and then the odd ones forwards.
template <class Kernel>
struct InAnyOrder {
  FANFOLD_PORTABLE void operator()(std::uint64_t step) const {
#ifndef __CUDA_ARCH__
    const std::uint64_t evens = (count + 1) / 2;
    step = step < evens ? 2 * (evens - 1 - step) : (2 * (step - evens)) + 1;
#endif
    kernel(step);
  }

  Kernel kernel;
  std::uint64_t count;
};

template <class Item, class ItemAt>
struct Tabulate {
  FANFOLD_PORTABLE void operator()(std::uint64_t at) const { items[at] = static_cast<Item>(item_at(at)); }

  Item* items;
  ItemAt item_at;
};

template <class OfRow>
struct AtPosition {
  FANFOLD_PORTABLE std::uint64_t operator()(std::uint64_t position) const {
    return position < rows ? of_row(order[position]) : 0;
  }

  OfRow of_row;
  const Index* order;
  std::uint64_t rows;
};

// Rows in some order, and the room to sort them by a number.
struct Ordering {
  Index* order;
  char* digits;
  std::uint64_t rows;
};

// Every call of Thrust, on the caller's stream and memory. Only fetch() waits for the stream.
class Launcher {
 public:
  explicit Launcher(Scratch& scratch) : scratch_(scratch), temporaries_(scratch) {}

  template <class Item>
  [[nodiscard]] Item* allocate(std::size_t count, Memory kind = Memory::device) {
    return reinterpret_cast<Item*>(scratch_.allocate(kind, std::max<std::size_t>(count, 1) * sizeof(Item)));
  }

  template <class Item>
  [[nodiscard]] List<Item> send(const std::vector<Item>& items) {
    if (items.empty()) return {};
    Item* const staged = allocate<Item>(items.size(), Memory::pinned);
    Item* const sent = allocate<Item>(items.size());
    std::ranges::copy(items, staged);
    scratch_.runtime().copy(Copy::to_device, sent, staged, items.size() * sizeof(Item), scratch_.stream());
    return {sent, items.size()};
  }

  template <class Item>
  [[nodiscard]] std::vector<Item> fetch(const Item* items, std::size_t count) {
    Item* const staged = allocate<Item>(count, Memory::pinned);
    scratch_.runtime().copy(Copy::to_host, staged, items, count * sizeof(Item), scratch_.stream());
    scratch_.runtime().wait(scratch_.stream());
    return {staged, staged + count};
  }

  void require_on_device(const void* memory, std::size_t bytes) {
    if (bytes > 0) scratch_.runtime().require_on_device(memory, bytes);
  }

  template <class Kernel>
  void for_each(std::uint64_t count, const Kernel& kernel) {
    launch(
        [&](const auto& policy) { thrust::for_each_n(policy, Counter(0), count, InAnyOrder<Kernel>{kernel, count}); });
  }

  template <class Item, class ItemAt>
  void tabulate(Item* items, std::uint64_t count, const ItemAt& item_at) {
    for_each(count, Tabulate<Item, ItemAt>{items, item_at});
  }

  // Those of the rows' records, once they lie in this order.
  template <class BytesOfRow>
  [[nodiscard]] Starts starts_of(const Ordering& ordering, const RecordLayout& layout, const BytesOfRow& bytes_of) {
    if (layout.has_fixed_width()) return {layout.least_bytes(), nullptr};
    const std::uint64_t count = ordering.rows + 1;
    auto* const starts = allocate<std::uint64_t>(count);
    tabulate(starts, count, AtPosition<BytesOfRow>{bytes_of, ordering.order, ordering.rows});
    launch([&](const auto& policy) { thrust::exclusive_scan(policy, starts, starts + count, starts); });
    return {0, starts};
  }

  // Stably, by a number of up to 4 bytes. A radix sort makes a pass for each byte of its key's type.
  template <class NumberOfRow>
  void sort_by(const Ordering& ordering, unsigned bytes, const NumberOfRow& number_of) {
    const AtPosition<NumberOfRow> number_at{number_of, ordering.order, ordering.rows};
    if (!may_sort_narrowly(ordering.rows)) bytes = 4;
    if (bytes == 1) return radix_sort<std::uint8_t>(ordering, number_at);
    return bytes == 2 ? radix_sort<std::uint16_t>(ordering, number_at) : radix_sort<std::uint32_t>(ordering, number_at);
  }

  template <class Item, class Less>
  void merge_sort(Item* items, std::uint64_t count, const Less& less) {
    reserve_to_sort(count, sizeof(Item));
    launch([&](const auto& policy) { thrust::stable_sort(policy, items, items + count, less); });
  }

 private:
  using Counter = thrust::counting_iterator<std::uint64_t>;

  template <class Call>
  void launch(const Call& call) {
    const Launching launching(scratch_.runtime(), scratch_.stream());
#ifdef __CUDACC__
    try {
      call(thrust::cuda::par_nosync(temporaries_).on(static_cast<cudaStream_t>(scratch_.stream())));
    } catch (const thrust::system_error& error) {
      throw Failure(std::string("a kernel failed on the GPU: ") + error.what());
    }
#else
    call(thrust::device(temporaries_));
#endif
  }

  // Before sm_90, sorting numbers of 1 or 2 bytes takes megabytes of counters however few the numbers are, which is
  // more than Algorithms::sort_bytes() allows unless they are many.
  bool may_sort_narrowly([[maybe_unused]] std::uint64_t count) {
    scratch_.runtime().select();
#ifdef __CUDACC__
    int version = 0;
    return count >= (1U << 20U) || (cub::PtxVersion(version) == cudaSuccess && version >= 900);
#else
    return true;
#endif
  }

  // A second copy, and a little for counters.
  void reserve_to_sort(std::uint64_t count, std::size_t item_bytes) {
    temporaries_.reserve((count * item_bytes) + (count / 2) + (8 * kAlignment));
  }

  template <class Digits, class NumberAt>
  void radix_sort(const Ordering& ordering, const NumberAt& number_at) {
    auto* const digits = reinterpret_cast<Digits*>(ordering.digits);
    tabulate(digits, ordering.rows, number_at);
    reserve_to_sort(ordering.rows, sizeof(Digits) + sizeof(Index));
    launch([&](const auto& policy) {
      thrust::stable_sort_by_key(policy, digits, digits + ordering.rows, ordering.order);
    });
  }

  Scratch& scratch_;
  Temporaries temporaries_;
};

struct Itself {
  FANFOLD_PORTABLE std::uint64_t operator()(std::uint64_t row) const { return row; }
};

template <class Item>
struct Listed {
  FANFOLD_PORTABLE std::uint64_t operator()(std::uint64_t row) const { return items[row]; }

  const Item* items;
};

inline Ordering in_given_order(Launcher& launcher, std::uint64_t rows) {
  const Ordering ordering{launcher.allocate<Index>(rows), launcher.allocate<char>(rows * sizeof(std::uint32_t)), rows};
  launcher.tabulate(ordering.order, rows, Itself{});
  return ordering;
}

}  // namespace fanfold::shuffle::device::kernels
