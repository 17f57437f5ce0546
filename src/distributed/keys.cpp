#include "distributed/keys.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <boost/algorithm/hex.hpp>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/secret.hpp"
#include "io/files.hpp"

namespace airsum::distributed {
namespace {

namespace fs = std::filesystem;
using Secret = TransportKeys::Secret;

constexpr int kKeyFileFormat = 1;

Secret parse_secret(const std::string& text) {
  Secret secret{};
  if (text.size() != 2 * secret.size()) throw std::length_error("secret");
  boost::algorithm::unhex(text, secret.data());
  return secret;
}

}  // namespace

void generate_keys(const fs::path& file) {
  const nlohmann::ordered_json keys{{"format", kKeyFileFormat},
                                    {"server", generate_hex_secret(sizeof(Secret))},
                                    {"devices", generate_hex_secret(sizeof(Secret))}};
  const int descriptor = ::open(file.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    throw InputError(fmt::format("cannot create {}: {}", file.string(), std::strerror(errno)));
  }
  ::close(descriptor);
  io::File::open_for_append(file).append(keys.dump(2) + "\n");
}

TransportKeys read_keys(const fs::path& file) {
  const std::string text = io::read_file(file, 4096);
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("format") == kKeyFileFormat) {
      return {parse_secret(json.at("server")), parse_secret(json.at("devices"))};
    }
  } catch (const std::exception& /*error*/) {
    // The parser's message would quote the secret.
    throw InputError(
        fmt::format("backhaul.key: {} is not a file from `airsum keygen`", file.string()));
  }
  throw InputError(
      fmt::format("backhaul.key: a later release of airsum wrote {}: expected format {}",
                  file.string(), kKeyFileFormat));
}

}  // namespace airsum::distributed
