#pragma once

#include "dml/compile.h"
#include "dml/syntax.h"
#include "fanfold/functions.h"

namespace fanfold::dml {

// What a function declares in its header and in the `#'` lines directly above it. Throws for a mistake in those lines.
//   #' Free text.
//   #' @param X text
//   #' @return B text
//   #' @rows B: terms(X), intercept(icpt)    or `intercept` alone, in any order
//   #' @rows fitted: input
//   #' @rows forecast: future
Signature signature_of(const FunctionDefinition& function);

// The same, for people to read. The first line is the summary, an empty line ends a paragraph or a tag's text, and
// any other line without a tag continues the one before.
FunctionDescription description_of(const FunctionDefinition& function);

}  // namespace fanfold::dml
