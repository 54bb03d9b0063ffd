#include "net/rendezvous/secret.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/error.h"

namespace fanfold::net {

Token random_token() {
  Token token{};
  if (getentropy(token.data(), token.size()) != 0) {
    fail<JobError>("cannot get random bytes: {}", std::generic_category().message(errno));
  }
  return token;
}

Token keyed_token(std::string_view secret, std::string_view purpose, std::initializer_list<Token> nonces) {
  std::string message(purpose);
  for (const Token& nonce : nonces) message += view_of(nonce);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(), digest.data(), nullptr) == nullptr) {
    fail<JobError>("OpenSSL cannot compute an HMAC with SHA-256");
  }
  Token token{};
  std::memcpy(token.data(), digest.data(), token.size());
  return token;
}

bool are_equal(std::string_view one, std::string_view other) {
  return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace fanfold::net
