#pragma once

#include "control/pattern_search.hpp"
#include "emulator/propagation.hpp"
#include "records/snapshot.hpp"

namespace airsum::experiment {

struct FlatChannelConfig {
  std::size_t device_count;
  emulator::FadingSettings fading;  ///< Its delay spread is ignored
  emulator::ChannelTrace trace;     ///< Its paths are summed
  emulator::DeviceGeometry geometry;
  emulator::RisSettings ris;
  control::SearchSettings ris_search;
  Seed testbed_seed;
  Seed trial_seed;
};

/// The frequency-flat channel of the model link. The RIS pattern search has perfect CSI, except for
/// the elements' phase errors. The seeds are those of the channel emulator, so both links have the
/// same fading realisations.
class FlatChannel {
 public:
  /// `snapshot`, if not null, receives each RIS pattern.
  FlatChannel(const FlatChannelConfig& config, records::Snapshot* snapshot);

  /// Returns each device's |h|^2 divided by the path gain. `norms` are as for search_pattern.
  std::span<const double> draw_power_gains(int round, double round_duration_s,
                                           std::span<const double> norms);

 private:
  void add_ris_paths(int round, double time_s, std::span<const double> norms);

  RisSpecification ris_specification_;
  control::SearchSettings ris_search_;
  records::Snapshot* snapshot_;
  bool has_trace_;
  emulator::Propagation propagation_;
  std::vector<emulator::Path> paths_;
  control::CascadedChannel cascaded_channel_;
  std::vector<Sample> element_gains_;  ///< Indexed [device][element]
  std::vector<double> power_gains_;
};

}  // namespace airsum::experiment
