#include "base/sha256.h"

// The EVP interface that replaces these calls would add megabytes and dlopen to a static binary.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "base/text.h"

namespace ldproof {

std::string sha256(const MappedFile& file) {
  SHA256_CTX context;
  SHA256_Init(&context);
  file.scan(file.content(), 0,
            [&](std::string_view piece) { return SHA256_Update(&context, piece.data(), piece.size()); });
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256_Final(digest, &context);
  return hex({reinterpret_cast<const char*>(digest), sizeof digest});
}

}  // namespace ldproof
