#pragma once

#include "dml/syntax.h"
#include "dml/token_stream.h"

// Recursive descent. Each function takes its construct from the stream, and throws ScriptError at the first mistake.
namespace fanfold::dml {

// `file` holds the bytes as they were read.
Script parse_script(SourceFile file);

// Where an expression stands: one that ends a statement may be followed by the `[a, b] =` of the next.
enum class Standing : std::uint8_t { enclosed, ends_statement };

Expression parse_expression(TokenStream& tokens, Standing standing = Standing::enclosed);
Subexpression parse_subexpression(TokenStream& tokens);
// From the name to the `)`.
Call parse_call(TokenStream& tokens);
// From `[` to `]`.
Subscript parse_subscript(TokenStream& tokens);

// `name = function(...) return (...)`, up to the body. An external function has none, and is taken whole.
FunctionDefinition parse_function_header(TokenStream& tokens);

}  // namespace fanfold::dml
