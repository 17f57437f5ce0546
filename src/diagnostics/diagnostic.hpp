#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace airsum::diagnostics {

enum class Severity : std::uint8_t { ok, advice, fault };

struct Diagnostic {
  Severity severity;
  std::string topic;
  std::string message;  ///< The observation and, unless severity is ok, the suggested fix
};

using DiagnosticCallback = std::function<void(const Diagnostic&)>;

}  // namespace airsum::diagnostics
