#pragma once

#include "pool/store/database.h"

namespace fanfold::pool {

// Gives an empty file its tables. Throws InputError, and changes nothing, if the file is of another format.
void prepare_tables(Database& database);

}  // namespace fanfold::pool
