#pragma once

#include <array>
#include <optional>
#include <span>

#include "core/binary_archive.hpp"
#include "core/device_id.hpp"
#include "phy/numerology.hpp"

namespace airsum::protocol {

/// Attenuates the soundings of devices that are far stronger than the weakest one. Otherwise their
/// phase noise leaks into its Walsh code, and they set the receive gain.
class PilotPowerControl {
 public:
  /// Returns an amplitude factor of at most 1.
  [[nodiscard]] double get_attenuation(DeviceId device_id,
                                       std::span<const DeviceId> participants) const {
    constexpr double kMaxSpreadDb = 25;
    const std::optional<double> snr_db = mean_snrs_db_.at(device_id.get_index());
    if (!snr_db) return 1;
    double min_snr_db = *snr_db;
    for (const DeviceId other : participants)
      min_snr_db = std::min(min_snr_db, mean_snrs_db_.at(other.get_index()).value_or(min_snr_db));
    return db_to_amplitude(std::min(std::max(min_snr_db, 0.0) + kMaxSpreadDb - *snr_db, 0.0));
  }

  /// `snr_db` is at peak power. The mean follows the path loss, and not the fading.
  void add_measurement(DeviceId device_id, double snr_db) {
    constexpr double kMaxFadeDb = 20;
    std::optional<double>& mean_db = mean_snrs_db_.at(device_id.get_index());
    mean_db = mean_db && std::abs(snr_db - *mean_db) < kMaxFadeDb
                  ? std::lerp(*mean_db, snr_db, 0.125)
                  : snr_db;
  }

  friend void serialize(Archive& archive, PilotPowerControl& control) {
    for (std::optional<double>& mean_db : control.mean_snrs_db_) {
      archive(mean_db);
      archive.require_finite("PilotPowerControl.mean_snr_db", mean_db.value_or(0));
    }
  }

 private:
  std::array<std::optional<double>, phy::kMaxDevices> mean_snrs_db_;
};

}  // namespace airsum::protocol
