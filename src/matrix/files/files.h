#pragma once

#include <string>

#include "matrix/context.h"
#include "matrix/files/description.h"

// Matrices and scalars in SystemDS's text formats, with their metadata in a .mtd file, and in .npy and Parquet files.
namespace fanfold::files {

// `path` is a file or a folder of parts. Throws InputError, with the file and line, for anything that is wrong in it.
Value read_value(const std::string& path, const Settings& arguments, const Context& context);

// The file appears whole or not at all. Throws InputError if it exists and the context does not allow replacing it.
void write_value(const Value& value, const std::string& path, const Settings& arguments, Context& context);

}  // namespace fanfold::files
