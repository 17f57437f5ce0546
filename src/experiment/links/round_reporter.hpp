#pragma once

#include "experiment/links/link.hpp"
#include "experiment/trial_context.hpp"
#include "records/recording.hpp"
#include "runtime/network.hpp"

namespace airsum::experiment {

struct ReporterConfig {
  double sample_rate;
  phy::Numerology numerology;
  std::vector<double> peak_powers_w;    ///< Of each device
  std::vector<double> joules_per_tick;  ///< Each device's unit of energy in DeviceTxStats
  std::optional<records::RecordingConfig> recording;  ///< Set if record.iq is true

  // Each of these adds a cost to the report.
  bool uses_in_band_downlink;
  bool uses_reciprocity;
  bool uses_ris;
  bool uses_backoff;
};

/// Converts a `RoundResult` from ticks and full-scale units to SI units. Passes the server's
/// captures to the snapshot and, if record.iq is true, to a SigMF recording.
class RoundReporter {
 public:
  RoundReporter(ReporterConfig config, const TrialContext& trial, runtime::Network& network);
  RoundReporter(const RoundReporter&) = delete;
  RoundReporter& operator=(const RoundReporter&) = delete;

  /// Call before the server's first capture of each round.
  void begin_round(int round);
  LinkReport make_report(const protocol::RoundResult& result, std::span<const float> mean);

 private:
  void record_capture(phy::CaptureType capture_type, Tick start_tick,
                      std::span<const Sample> samples);
  void add_durations(const protocol::RoundResult& result, LinkReport& report) const;

  ReporterConfig config_;
  runtime::Network& network_;
  records::Snapshot* snapshot_;
  bool has_captured_payload_ = false;  ///< In this round
  std::optional<records::IqRecorder> recorder_;
};

}  // namespace airsum::experiment
