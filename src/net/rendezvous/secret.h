#pragma once

#include <array>
#include <initializer_list>
#include <string_view>

namespace fanfold::net {

// A nonce, a proof, or the mark of a job's messages.
using Token = std::array<char, 16>;

inline std::string_view view_of(const Token& token) { return {token.data(), token.size()}; }

Token random_token();
// An HMAC-SHA-256 of the purpose and the nonces, cut short.
Token keyed_token(std::string_view secret, std::string_view purpose, std::initializer_list<Token> nonces);
// In a time that does not tell where they differ.
bool are_equal(std::string_view one, std::string_view other);

}  // namespace fanfold::net
