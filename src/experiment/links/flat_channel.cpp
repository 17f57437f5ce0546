#include "experiment/links/flat_channel.hpp"

namespace airsum::experiment {
namespace {

emulator::FadingSettings remove_delay_spread(emulator::FadingSettings settings) {
  settings.delay_spread_ns = 0;
  return settings;
}

}  // namespace

FlatChannel::FlatChannel(const FlatChannelConfig& config, records::Snapshot* snapshot)
    : ris_specification_(config.ris.shape),
      ris_search_(config.ris_search),
      snapshot_(snapshot),
      has_trace_(!config.trace.empty()),
      propagation_(remove_delay_spread(config.fading), config.geometry, config.ris,
                   config.testbed_seed, config.trial_seed, config.trace),
      cascaded_channel_{std::vector<Sample>(config.device_count), {}},
      element_gains_(config.device_count * ris_specification_.element_count),
      power_gains_(config.device_count) {}

std::span<const double> FlatChannel::draw_power_gains(int round, double round_duration_s,
                                                      std::span<const double> norms) {
  // Round 1 has the first row of a trace.
  const double time_s = (has_trace_ ? round - 1 : round) * round_duration_s;
  for (std::size_t index = 0; index < power_gains_.size(); ++index) {
    propagation_.draw_paths(0, DeviceId::from_index(index).get_number(), round, time_s, {}, paths_);
    std::complex<double> gain;
    for (const emulator::Path& path : paths_) gain += path.gain;
    cascaded_channel_.direct[index] = Sample(gain);
    power_gains_[index] = std::norm(gain);
  }
  if (!element_gains_.empty()) add_ris_paths(round, time_s, norms);
  return power_gains_;
}

void FlatChannel::add_ris_paths(int round, double time_s, std::span<const double> norms) {
  const std::size_t device_count = power_gains_.size();
  const std::size_t element_count = ris_specification_.element_count;
  const std::size_t group_size = ris_search_.group_size;
  const auto get_element_gains = [&](std::size_t index) {
    return std::span(element_gains_).subspan(index * element_count, element_count);
  };
  const emulator::Ris& ris = propagation_.get_ris();
  cascaded_channel_.paths.assign(device_count * ceil_div(element_count, group_size), {});
  for (std::size_t index = 0; index < device_count; ++index) {
    ris.draw_paths(DeviceId::from_index(index), round, time_s, get_element_gains(index));
    for (std::size_t element = 0; const Sample gain : get_element_gains(index))
      cascaded_channel_.paths[element++ / group_size * device_count + index] += gain;
  }
  const RisPattern pattern =
      search_pattern(ris_specification_, ris_search_, cascaded_channel_, norms);
  if (snapshot_ != nullptr) snapshot_->diagnostics.ris_pattern = pattern;
  for (std::size_t index = 0; index < device_count; ++index) {
    power_gains_[index] = std::norm(cascaded_channel_.direct[index] +
                                    ris.sum_reflections(get_element_gains(index), pattern));
  }
}

}  // namespace airsum::experiment
