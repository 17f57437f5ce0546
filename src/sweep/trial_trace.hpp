#pragma once

#include "core/binary_archive.hpp"
#include "core/checksum.hpp"
#include "records/round_record.hpp"

namespace airsum::sweep {

/// The data that a sweep stores for a trial. Each vector has one value per round, NaN if not
/// measured.
struct TrialTrace {
  std::uint64_t trial_index = 0;  ///< 0-based, among the trials of all points
  records::TrialStatus status = records::TrialStatus::finished;
  std::string reason;
  bool is_accuracy = false;  ///< Whether the scores are accuracies rather than optimality gaps
  double initial_score = 0;
  records::OptionalMetric smoothness;
  records::OptionalMetric convexity;
  std::vector<double> scores;
  std::vector<float> bounds;
  std::vector<float> nmse_db;
  std::vector<float> energy_j;
  std::vector<float> signalling_j;
  std::vector<float> air_time_s;
  /// Digital uplink only.
  std::vector<float> latency_s;
  std::vector<float> power_w;
  std::vector<float> device_power_w;

  /// Trailing fields, absent from records of earlier releases.
  std::optional<ChecksumMap> checksums;
  std::optional<int> min_sender_count;

  void add_round(const records::RoundRecord& record);

  friend void serialize(Archive& archive, TrialTrace& trace);
};

}  // namespace airsum::sweep
