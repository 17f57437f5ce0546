#pragma once

#include <array>
#include <complex>

#include "core/device_id.hpp"
#include "emulator/shared_array.hpp"

namespace airsum::emulator {

/// In metres from the server, as x + j y.
using Position = std::complex<double>;

/// Device positions. The link budget refers to the nearest device.
struct DeviceGeometry {
  int device_count = 1;
  double nearest_m = 50;
  double farthest_m = 50;
  double path_loss_exponent = 3.7;
  SharedArray<double> distances_m{};  ///< By device index. If empty, they increase linearly

  /// Successive azimuths differ by the golden angle.
  [[nodiscard]] Position get_position(DeviceId device_id) const {
    constexpr double kGoldenAngle = 2.399963229728653;
    const auto index = static_cast<double>(device_id.get_index());
    const double fraction = device_count > 1 ? index / (device_count - 1) : 0;
    const double distance_m = distances_m.empty() ? std::lerp(nearest_m, farthest_m, fraction)
                                                  : distances_m[device_id.get_index()];
    return std::polar(distance_m, kGoldenAngle * index);
  }

  /// The direct-path amplitude of `device_id`, relative to the nearest device.
  [[nodiscard]] double get_relative_amplitude(DeviceId device_id) const {
    if (farthest_m == nearest_m) return 1;
    return std::pow(std::abs(get_position(device_id)) / nearest_m, -path_loss_exponent / 2);
  }
};

}  // namespace airsum::emulator
