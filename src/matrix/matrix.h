#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "matrix/arena.h"

namespace fanfold {

using Index = std::int64_t;

namespace sparse {
struct Csr;
}
namespace split {
class Share;
}

// A matrix of doubles, stored row by row or as compressed sparse rows. Code that asks for the cells gets them from
// either, so a sparse path is only ever an optimisation. Copies share the cells, and may go to other threads.
// On several ranks, a large one is split: see matrix/split/split.h.
// A matrix that was moved from may only be assigned to or destroyed.
class Matrix {
 public:
  // Both throw JobError for a negative or impossibly large shape.
  static Matrix uninitialized(Index rows, Index cols);
  static Matrix filled(Index rows, Index cols, double value);
  // Sparse, however many entries there are.
  static Matrix of(Index rows, Index cols, sparse::Csr csr);
  static Matrix of(Index rows, Index cols, std::unique_ptr<split::Share> share);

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
      is_indirect() ? release_indirect() : arena::release(header_, bytes_for(size()));
    }
  }

  [[nodiscard]] Index rows() const { return header_->rows; }
  [[nodiscard]] Index cols() const { return header_->cols; }
  [[nodiscard]] Index size() const { return rows() * cols(); }
  [[nodiscard]] bool is_shared() const { return header_->owners.load(std::memory_order_acquire) > 1; }

  [[nodiscard]] bool is_sparse() const { return header_->is_sparse; }
  // Both need a sparse matrix. The entries of a split one are counted over all ranks.
  [[nodiscard]] const sparse::Csr& csr() const;
  [[nodiscard]] Index entries() const;

  // Whatever would read the cells of a split matrix throws InternalError.
  [[nodiscard]] bool is_split() const { return header_->share != nullptr; }
  // Needs a split matrix.
  [[nodiscard]] split::Share& share() const { return *header_->share; }

  // Row by row. A sparse matrix makes a dense copy the first time, and keeps it; that may throw JobError.
  [[nodiscard]] const double* data() const { return is_indirect() ? expanded() : own_cells(); }
  [[nodiscard]] std::span<const double> cells() const { return {data(), static_cast<std::size_t>(size())}; }
  // Counts from 0, and makes no dense copy.
  [[nodiscard]] double at(Index row, Index col) const {
    return is_indirect() ? sparse_cell(row, col) : own_cells()[(row * cols()) + col];
  }

  // The cells for writing. Copies them first if they are shared or sparse, so take the pointer once, outside loops.
  [[nodiscard]] double* mutable_data() {
    if (is_indirect() || is_shared()) own_dense_cells();
    return own_cells();
  }
  // Keeps the cells in their order, and makes them dense. Needs rows * cols == size().
  void reshape(Index rows, Index cols);

  // "3x2"
  [[nodiscard]] std::string shape_text() const;

 private:
  struct SparseCells;
  struct alignas(arena::kAlignment) Header {
    std::atomic<std::int64_t> owners;
    Index rows;
    Index cols;
    bool is_indirect = false;  // or else the cells follow
    bool is_sparse = false;
    SparseCells* sparse = nullptr;
    split::Share* share = nullptr;
  };

  explicit Matrix(Header* header) : header_(header) {}
  static std::size_t bytes_for(Index cells) { return sizeof(Header) + (cells * sizeof(double)); }
  [[nodiscard]] bool is_indirect() const { return header_->is_indirect; }
  [[nodiscard]] SparseCells& sparse_cells() const;
  [[nodiscard]] double* own_cells() const { return reinterpret_cast<double*>(header_ + 1); }
  [[nodiscard, gnu::cold]] const double* expanded() const;
  [[nodiscard]] double sparse_cell(Index row, Index col) const;
  void own_dense_cells();
  void release_indirect() noexcept;

  Header* header_;
};

}  // namespace fanfold
