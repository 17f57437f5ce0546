#pragma once

#include <memory>
#include <mutex>

#include "core/device_id.hpp"
#include "emulator/channel_emulator.hpp"
#include "hw/radio.hpp"

namespace airsum::hw {

/// Applies fading and RIS paths in software on a cabled testbed. Filters the transmitted and the
/// received samples of each device with that device's channel response.
class SoftwareFadingEmulator {
 public:
  /// Transmit back-off for a channel of mean gain. A device cannot exceed its peak power, so the
  /// channel gain is limited to kHeadroomDb above the mean.
  static constexpr double kHeadroomDb = 10;

  SoftwareFadingEmulator(const emulator::ChannelSettings& settings, Seed testbed_seed,
                         Seed trial_seed);
  SoftwareFadingEmulator(const SoftwareFadingEmulator&) = delete;
  SoftwareFadingEmulator& operator=(const SoftwareFadingEmulator&) = delete;
  ~SoftwareFadingEmulator();

  /// The returned radio is valid for the lifetime of this object.
  Radio& wrap_radio(Radio& radio, DeviceId device_id);

  // Thread-safe. Same semantics as in ChannelEmulator.
  void set_epoch(std::uint64_t epoch);
  void set_pattern(const RisPattern& pattern);
  [[nodiscard]] RisPattern get_pattern();

 private:
  class FadingRadio;

  double sample_rate_;
  emulator::Propagation propagation_;
  std::mutex mutex_;
  std::uint64_t epoch_ = 0;
  RisPattern pattern_;
  std::vector<std::unique_ptr<FadingRadio>> radios_;
};

}  // namespace airsum::hw
