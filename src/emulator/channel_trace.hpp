#pragma once

#include "core/device_id.hpp"
#include "core/units.hpp"
#include "emulator/delay_profile.hpp"
#include "emulator/shared_array.hpp"

namespace airsum::emulator {

/// A user's path gains between the server and each device, at regular times.
struct ChannelTrace {
  SharedArray<Sample> gains;     ///< Indexed [row][device][path]; empty if there is no trace
  SharedArray<double> delays_s;  ///< One for each path, in ascending order
  std::size_t device_count = 0;
  double interval_s = 1e-3;
  /// The largest change of a device's gains between two rows, relative to their RMS over all rows.
  double max_relative_change = 0;

  [[nodiscard]] bool empty() const { return gains.empty(); }

  /// Replaces the content of `paths`. Row 0 is at time 0, rows are interpolated by a Catmull-Rom
  /// spline, and the trace reverses direction at both ends.
  void interpolate_paths(DeviceId device_id, double time_s, std::vector<Path>& paths) const;
};

/// `gains` is indexed [row][device][path], and `delays_s` may have any order.
ChannelTrace make_channel_trace(std::vector<Sample> gains, std::size_t device_count,
                                std::vector<double> delays_s, double interval_s);

}  // namespace airsum::emulator
