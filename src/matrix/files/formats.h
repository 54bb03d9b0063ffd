#pragma once

#include <span>
#include <string>

#include "base/atomic_file.h"
#include "matrix/files/description.h"
#include "matrix/files/text_file.h"

// The readers and writers of each format. Readers of text take the parts of one matrix, of which there is at least one.
namespace fanfold::files {

Matrix read_csv(std::span<const TextFile> parts, const Description& description);
// Lines "row column value". The description must give the shape.
Matrix read_triples(std::span<const TextFile> parts, const Description& description);
Matrix read_matrix_market(std::span<const TextFile> parts);
Matrix read_libsvm(std::span<const TextFile> parts, const Description& description);
// An array of one dimension is a column, and one of none is 1x1.
Matrix read_npy(const std::string& path);

// In any format but Parquet. `description` has the format and the count of non-zeros.
void write_matrix(AtomicFile& file, const Matrix& matrix, const Description& description);

}  // namespace fanfold::files
