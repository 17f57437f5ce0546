#include "records/snapshot.hpp"

#include "dsp/fft.hpp"
#include "io/json.hpp"
#include "records/file_names.hpp"

namespace airsum::records {
namespace {

/// Welch power spectrum with a Hann window, in dBFS per bin, in order of increasing frequency.
std::vector<double> estimate_spectrum_dbfs(std::span<const Sample> samples, int fft_size) {
  if (std::ssize(samples) < fft_size) return {};
  std::vector<float> window(fft_size);
  for (int n = 0; n < fft_size; ++n)
    window[n] = 1 - make_phasor(static_cast<double>(n) / fft_size).real();
  const dsp::Fft fft(fft_size);
  std::vector<double> powers(fft_size);
  Buffer<Sample> segment(fft_size, Sample());
  Buffer<Sample> bins(fft_size, Sample());
  int segment_count = 0;
  for (; std::ssize(samples) >= fft_size;
       samples = samples.subspan(fft_size / 2), ++segment_count) {
    for (int n = 0; n < fft_size; ++n) segment[n] = samples[n] * window[n];
    fft.transform_forward(segment, bins);
    for (int n = 0; n < fft_size; ++n) powers[(n + fft_size / 2) % fft_size] += std::norm(bins[n]);
  }
  for (double& power : powers)
    power = power_to_db(power / (1.5 * fft_size * fft_size * segment_count));
  return powers;
}

}  // namespace

void Snapshot::sample_entries(std::span<const float> true_mean, std::span<const float> estimate) {
  constexpr std::size_t kMaxEntryCount = 500;
  true_entries.clear();
  estimated_entries.clear();
  for (std::size_t i = 0; i < true_mean.size(); i += ceil_div(true_mean.size(), kMaxEntryCount)) {
    true_entries.push_back(true_mean[i]);
    estimated_entries.push_back(estimate[i]);
  }
}

void Snapshot::write(const std::filesystem::path& directory, const RoundRecord& record) const {
  using io::Json;
  Json json{{"format", kFormat},
            {"round", record.round},
            {"senders", Json::array()},
            {"sent", true_entries},
            {"received", estimated_entries},
            {"spectrum_dbfs",
             estimate_spectrum_dbfs(samples, diagnostics.frame_numerology.get_fft_size())},
            {"pattern", diagnostics.ris_pattern}};
  for (const DeviceRecord& device : record.devices) {
    if (device.device_id.get_number() > phy::kMaxDevices ||
        (record.status != RoundStatus::applied && !record.learning_rate))
      break;
    json["senders"].push_back({{"device", device.device_id.get_number()},
                               {"snr_db", io::to_nullable_json(device.get_snr_db())},
                               {"phase_deg", io::to_nullable_json(device.phase_deg)}});
  }
  if (diagnostics.timer_window) {
    json["timer"] = {{"first_db", diagnostics.timer_window->get_lower_edge_db(0)},
                     {"step_db", diagnostics.timer_window->step_db},
                     {"devices", diagnostics.slot_counts}};
  }
  io::write_file(directory / kSnapshotFileName, {json.dump(), "\n"});
}

}  // namespace airsum::records
