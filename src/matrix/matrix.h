#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "matrix/arena.h"

namespace fanfold {

using Index = std::int64_t;

// A dense, row-major matrix of doubles. Copies share the cells, and may go to other threads.
// A matrix that was moved from may only be assigned to or destroyed.
class Matrix {
 public:
  // Both throw JobError for a negative or impossibly large shape.
  static Matrix uninitialized(Index rows, Index cols);
  static Matrix filled(Index rows, Index cols, double value);

  Matrix(const Matrix& other) noexcept : header_(other.header_) {
    header_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  Matrix(Matrix&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  Matrix& operator=(Matrix other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~Matrix() {
    if (header_ != nullptr && (!is_shared() || header_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1)) {
      arena::release(header_, bytes_for(size()));
    }
  }

  [[nodiscard]] Index rows() const { return header_->rows; }
  [[nodiscard]] Index cols() const { return header_->cols; }
  [[nodiscard]] Index size() const { return rows() * cols(); }
  [[nodiscard]] bool is_shared() const { return header_->owners.load(std::memory_order_acquire) > 1; }

  [[nodiscard]] const double* data() const { return reinterpret_cast<const double*>(header_ + 1); }
  [[nodiscard]] std::span<const double> cells() const { return {data(), static_cast<std::size_t>(size())}; }
  // Counts from 0.
  [[nodiscard]] double at(Index row, Index col) const { return data()[(row * cols()) + col]; }

  // The cells for writing. Copies them first if they are shared, so take the pointer once, outside loops.
  [[nodiscard]] double* mutable_data() {
    if (is_shared()) unshare();
    return reinterpret_cast<double*>(header_ + 1);
  }
  // Keeps the cells in their order. Needs rows * cols == size().
  void reshape(Index rows, Index cols);

  // "3x2"
  [[nodiscard]] std::string shape_text() const;

 private:
  struct alignas(arena::kAlignment) Header {
    std::atomic<std::int64_t> owners;
    Index rows;
    Index cols;
  };

  explicit Matrix(Header* header) : header_(header) {}
  static std::size_t bytes_for(Index cells) { return sizeof(Header) + (cells * sizeof(double)); }
  void unshare();

  Header* header_;
};

}  // namespace fanfold
