#pragma once

#include <algorithm>
#include <string>

#include "tests/support/protocol_fixture.hpp"

namespace airsum::test {

/// Returns the messages of `failures`, separated by semicolons.
inline std::string format_failures(std::span<const protocol::AttemptFailure> failures) {
  std::string text;
  for (const protocol::AttemptFailure failure : failures)
    text += (text.empty() ? "" : "; ") + protocol::format_failure(failure);
  return text;
}

/// All fields except `dropped_count` cover the usable rounds only.
struct RoundStatistics {
  int dropped_count = 0;
  double median_nmse_db = NAN;
  double median_air_time_ratio = NAN;     ///< Over the air time of the payload's symbols alone
  double median_doppler_hz = NAN;         ///< The server's estimate
  double accurate_estimate_fraction = 0;  ///< With `estimated_nmse` within 3 dB of the true error
  std::vector<protocol::RoundResult> results;
};

/// Runs `round_count` rounds from a cold start, for each seed from 1 to `seed_count`.
inline RoundStatistics measure_rounds(config::Settings settings, int seed_count,
                                      int round_count = 1) {
  RoundStatistics statistics;
  std::vector<double> nmses_db;
  std::vector<double> air_time_ratios;
  std::vector<double> dopplers_hz;
  double accurate_count = 0;
  for (settings.seed = 1; settings.seed <= seed_count; ++settings.seed) {
    ProtocolFixture fixture(settings);
    for (int round = 0; round < round_count; ++round) {
      const protocol::RoundResult result = fixture.run_round();
      statistics.dropped_count += result.is_usable ? 0 : 1;
      if (!result.is_usable) continue;
      statistics.results.push_back(result);
      nmses_db.push_back(fixture.compute_nmse_db());
      air_time_ratios.push_back(fixture.compute_air_time_ratio(result));
      dopplers_hz.push_back(result.doppler_hz);
      const double estimate_db = power_to_db(result.estimated_nmse.value_or(NAN));
      accurate_count += std::abs(estimate_db - nmses_db.back()) <= 3 ? 1 : 0;
    }
  }
  if (nmses_db.empty()) return statistics;
  const auto select_median = [](std::vector<double>& values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
  };
  statistics.median_nmse_db = select_median(nmses_db);
  statistics.median_air_time_ratio = select_median(air_time_ratios);
  statistics.median_doppler_hz = select_median(dopplers_hz);
  statistics.accurate_estimate_fraction = accurate_count / static_cast<double>(nmses_db.size());
  return statistics;
}

}  // namespace airsum::test
