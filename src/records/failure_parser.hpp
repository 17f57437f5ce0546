#pragma once

#include <optional>
#include <string_view>

#include "protocol/failure.hpp"

namespace airsum::records {

/// The inverse of `protocol::format_failure`, for the descriptions of this and all earlier
/// releases. They are stored in the column `damage` of rounds.csv and in checkpoint formats 1
/// and 2.
std::optional<protocol::AttemptFailure> parse_failure(std::string_view description);

}  // namespace airsum::records
