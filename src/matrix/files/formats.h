#pragma once

#include <span>
#include <string>

#include "matrix/files/description.h"
#include "matrix/files/text_file.h"

// The readers of each format. They take the parts of one matrix, of which there is at least one.
namespace fanfold::files {

Matrix read_csv(std::span<const TextFile> parts, const Description& description);
// Lines "row column value". The description must give the shape.
Matrix read_triples(std::span<const TextFile> parts, const Description& description);
Matrix read_matrix_market(std::span<const TextFile> parts);

}  // namespace fanfold::files
