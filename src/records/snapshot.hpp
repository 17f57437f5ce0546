#pragma once

#include <filesystem>

#include "protocol/round_result.hpp"
#include "records/round_record.hpp"

namespace airsum::records {

/// Signal-level data of a trial's latest round, for the report. Each round overwrites it.
struct Snapshot {
  static constexpr int kFormat = 1;
  static constexpr std::size_t kMaxSampleCount = 8192;

  std::vector<float> true_entries;       ///< Evenly spaced entries of the true mean
  std::vector<float> estimated_entries;  ///< The same entries of the estimate
  std::vector<Sample> samples;           ///< The start of the payload, or else the last capture
  protocol::ServerDiagnostics diagnostics;

  void sample_entries(std::span<const float> true_mean, std::span<const float> estimate);
  void write(const std::filesystem::path& directory, const RoundRecord& record) const;
};

}  // namespace airsum::records
