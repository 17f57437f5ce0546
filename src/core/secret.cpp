#include "core/secret.hpp"

#include <unistd.h>

#include <boost/algorithm/hex.hpp>
#include <cerrno>
#include <cstring>

#include "core/error.hpp"

namespace airsum {

std::string generate_hex_secret(std::size_t byte_count) {
  std::string secret(byte_count, ' ');
  if (::getentropy(secret.data(), secret.size()) != 0) {
    throw RunError("getentropy failed for byte_count=" + std::to_string(byte_count) + ": " +
                   std::strerror(errno));
  }
  return boost::algorithm::hex_lower(secret);
}

}  // namespace airsum
