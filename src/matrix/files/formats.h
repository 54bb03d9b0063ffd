#pragma once

#include <span>
#include <string>

#include "base/atomic_file.h"
#include "matrix/context.h"
#include "matrix/files/description.h"
#include "matrix/files/row_batches.h"
#include "matrix/files/text_share.h"

// The readers and writers of each format. Readers of text take the parts of one matrix, of which there is at least one.
namespace fanfold::files {

Matrix read_csv(std::span<const TextFile> parts, const Description& description);
// Lines "row column value". The description must give the shape.
Matrix read_triples(std::span<const TextFile> parts, const Description& description);
Matrix read_matrix_market(std::span<const TextFile> parts);
Matrix read_libsvm(std::span<const TextFile> parts, const Description& description);
// An array of one dimension is a column, and one of none is 1x1.
Matrix read_npy(const std::string& path, ChooseRows choose);

// The same on several ranks, which call them together. The share must have a head.
Matrix read_csv(TextShare share, const Description& description);
Matrix read_triples(TextShare share, const Description& description);
// Empty for a file that has to be read in one piece: an array, or one that gives a cell twice.
std::optional<Matrix> read_matrix_market(TextShare share);
Matrix read_libsvm(TextShare share, const Description& description);

// By its first bytes.
std::optional<Format> binary_format_of(const std::string& path);
Format text_format_of(const TextFile& file);
Matrix read_binary(std::span<const std::string> paths, Format format, ChooseRows choose, const Context& context);
// The two ways of read_value.
Value read_alone(const std::string& path, const Description& description, const Context& context);
Value read_on_ranks(const std::string& path, const Description& description, const Context& context);

// In any format but Parquet. `description` has the format and the count of non-zeros.
void write_matrix(AtomicFile& file, const RowBatches& matrix, const Description& description);

}  // namespace fanfold::files
