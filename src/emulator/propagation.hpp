#pragma once

#include "emulator/channel_trace.hpp"
#include "emulator/ris.hpp"

namespace airsum::emulator {

/// Propagation between antennas: fading, path loss and RIS reflections. Node 0 is the server. The
/// const methods are thread-safe.
class Propagation {
 public:
  /// A `trace` that is not empty replaces the fading between the server and the devices.
  Propagation(const FadingSettings& fading, const DeviceGeometry& geometry, const RisSettings& ris,
              Seed hardware_seed, Seed trial_seed, ChannelTrace trace = {});

  /// See Fading::draw_paths. An empty `pattern` omits the RIS path.
  void draw_paths(int node_a, int node_b, std::uint64_t epoch, double time_s,
                  const RisPattern& pattern, std::vector<Path>& paths,
                  FadingCache* cache = nullptr) const;

  [[nodiscard]] double get_max_delay_s() const;
  [[nodiscard]] const Ris& get_ris() const { return ris_; }

 private:
  DeviceGeometry geometry_;
  Fading fading_;
  ChannelTrace trace_;
  Ris ris_;
  std::size_t ris_path_index_ = 0;
};

}  // namespace airsum::emulator
