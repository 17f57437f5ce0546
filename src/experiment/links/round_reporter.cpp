#include "experiment/links/round_reporter.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "protocol/server.hpp"

namespace airsum::experiment {

RoundReporter::RoundReporter(ReporterConfig config, const TrialContext& trial,
                             runtime::Network& network)
    : config_(std::move(config)), network_(network), snapshot_(trial.snapshot) {
  if (config_.recording)
    recorder_.emplace(*config_.recording, trial.number, trial.output_directory);
  if (snapshot_ != nullptr) {
    // record_capture runs in the real-time path, and must not allocate.
    snapshot_->samples.reserve(records::Snapshot::kMaxSampleCount);
  }
  network.get_server().set_capture_callback(std::bind_front(&RoundReporter::record_capture, this));
}

void RoundReporter::record_capture(phy::CaptureType capture_type, Tick start_tick,
                                   std::span<const Sample> samples) {
  if (recorder_) recorder_->add_capture(capture_type, start_tick, samples);
  if (snapshot_ == nullptr || has_captured_payload_) return;
  has_captured_payload_ = capture_type == phy::CaptureType::payload;
  samples = samples.first(std::min(samples.size(), records::Snapshot::kMaxSampleCount));
  snapshot_->samples.assign(samples.begin(), samples.end());
}

void RoundReporter::begin_round(int round) {
  has_captured_payload_ = false;
  if (recorder_) recorder_->begin_round(round);
}

void RoundReporter::add_durations(const protocol::RoundResult& result, LinkReport& report) const {
  const auto convert_to_seconds = [&](Tick ticks) {
    return static_cast<double>(ticks) / config_.sample_rate;
  };
  const Tick broadcast_ticks = network_.get_broadcast_ticks();
  report.air_time_s = convert_to_seconds(result.air_ticks + broadcast_ticks);
  report.lead_s = convert_to_seconds(result.lead_ticks);
  if (config_.uses_in_band_downlink) report.model_s = convert_to_seconds(broadcast_ticks);
  if (config_.uses_reciprocity)
    report.refresh_s = convert_to_seconds(result.reciprocity_calibration_ticks);
  if (config_.uses_ris) report.survey_s = convert_to_seconds(result.ris_estimation_ticks);
}

LinkReport RoundReporter::make_report(const protocol::RoundResult& result,
                                      std::span<const float> mean) {
  if (recorder_) recorder_->end_round(result, mean);
  if (snapshot_ != nullptr) snapshot_->diagnostics = network_.get_server().get_diagnostics();
  LinkReport report;
  report.is_usable = result.is_usable;
  report.failures = result.failures;
  report.frame_failures = result.frame_failures;
  report.excluded_devices = result.excluded_devices;
  if (!result.decode_parameters.runs.empty()) {
    report.estimated_nmse_db = result.estimated_nmse.and_then(records::convert_to_finite_db);
    report.retransmitted_fraction = result.retransmitted_fraction;
    report.doppler_hz = result.doppler_hz;
  }
  report.total_weight = result.total_weight;
  report.senders = result.senders;
  report.uplink_measurements = result.measurements;
  add_durations(result, report);
  if (config_.uses_backoff) report.collisions = result.collision_count;

  const std::map tx_stats = network_.get_tx_stats();
  for (const auto& [device_id, device_stats] : tx_stats) {
    const double joules_per_tick = config_.joules_per_tick[device_id.get_index()];
    report.energy_j = report.energy_j.value_or(0) + device_stats.payload_energy * joules_per_tick;
    report.signalling_j =
        report.signalling_j.value_or(0) + device_stats.signalling_energy * joules_per_tick;
  }
  if (!result.full_scale_w) return report;

  const double full_scale_amplitude = std::sqrt(*result.full_scale_w);
  report.level = result.level * full_scale_amplitude;
  if (tx_stats.empty()) return report;
  for (const DeviceId device_id : result.senders) {
    const protocol::DeviceTxStats& device_stats = tx_stats.at(device_id);
    report.channels.push_back({device_stats.gain * full_scale_amplitude /
                                   std::sqrt(config_.peak_powers_w[device_id.get_index()]),
                               device_stats.amplitude * full_scale_amplitude});
  }
  return report;
}

}  // namespace airsum::experiment
