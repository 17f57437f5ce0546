#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

#include "core/binary_archive.hpp"
#include "core/device_id.hpp"
#include "protocol/csi/channel_state.hpp"
#include "protocol/failure.hpp"

namespace airsum::protocol {

/// The server's state between reciprocity calibrations: the results of the last sounding, their
/// validity, and the link margin.
class ReciprocityState {
 public:
  [[nodiscard]] bool is_stale(std::span<const DeviceId> device_ids, double rx_gain_db) const {
    return rx_gain_db != rx_gain_db_ || !std::ranges::includes(calibrated_devices_, device_ids);
  }

  /// Records that `device_ids` have derived their reciprocity coefficients from this sounding.
  void record_calibration(std::span<const DeviceId> device_ids, const ChannelState& channel,
                          double rx_gain_db) {
    const phy::SoundingResult& uplinks = channel.uplinks;
    calibrated_devices_.assign(device_ids.begin(), device_ids.end());
    drifts_.assign(2 * (1UZ + phy::kMaxDevices), 0);
    noise_power_ = uplinks.noise_variance;
    iq_image_ = {uplinks.iq_image.real(), uplinks.iq_image.imag()};
    rx_gain_db_ = rx_gain_db;
    guard_noise_power_ = channel.noise.guard_band;
    fit_order_ =
        std::ranges::max(uplinks.estimates | std::views::transform([](const auto& estimate) {
                           return estimate.fit.order;
                         }));
    span_ticks_ = channel.format.delay_span_ticks;
  }

  [[nodiscard]] phy::NoiseLevels get_noise() const { return {noise_power_, guard_noise_power_}; }
  [[nodiscard]] int get_fit_order() const { return fit_order_; }
  [[nodiscard]] int get_span_ticks() const { return span_ticks_; }
  [[nodiscard]] Sample get_iq_image() const { return {iq_image_.at(0), iq_image_.at(1)}; }

  /// Returns how far below `min_snr_db` the signals of the next attempt must be decodable.
  [[nodiscard]] double get_margin_db() const { return kMarginStepDb * get_margin_step(); }

  /// Averages the relative error of a device's reference symbols. An average above `limit` means
  /// that its coefficients have drifted, and invalidates the calibration.
  void update_drift(DeviceId device_id, std::complex<double> error, double limit) {
    double* drift = &drifts_.at(2 * static_cast<std::size_t>(device_id.get_number()));
    drift[0] = std::lerp(drift[0], error.real(), 0.25);
    drift[1] = std::lerp(drift[1], error.imag(), 0.25);
    if (std::hypot(drift[0], drift[1]) > limit) calibrated_devices_.clear();
  }

  /// Returns false if no retry can succeed.
  bool handle_failure(FailureCause cause) {
    const RecoveryAction& recovery = get_failure_info(cause).recovery;
    if (recovery.recalibrate_reciprocity) calibrated_devices_.clear();
    if (!recovery.increase_margin) return true;
    if (get_margin_step() == kMaxMarginStep) return false;
    ++extra_margin_steps_;
    return true;
  }

  /// Later rounds start with more margin if more than about one round in eight has required it.
  void end_round() {
    average_margin_step_ = std::clamp(
        average_margin_step_ + (extra_margin_steps_ > 0 ? 0.15 * extra_margin_steps_ : -0.02), 0.0,
        kMaxMarginStep + 0.5);
    extra_margin_steps_ = 0;
  }

  friend void serialize(Archive& archive, ReciprocityState& state) {
    archive(state.calibrated_devices_, state.drifts_, state.noise_power_, state.iq_image_,
            state.rx_gain_db_, state.average_margin_step_);
    // An earlier format lacks these fields, so its calibration is repeated.
    if (!archive.has_format(4)) return state.calibrated_devices_.clear();
    archive(state.guard_noise_power_, state.fit_order_, state.span_ticks_);
    archive.require_range("ReciprocityState.fit_order", state.fit_order_, 0,
                          phy::kMaxResponseOrder);
    archive.require_range("ReciprocityState.span_ticks", state.span_ticks_, 0, phy::kMaxFftSize);
  }

 private:
  static constexpr int kMaxMarginStep = 3;
  static constexpr double kMarginStepDb = 8;

  [[nodiscard]] int get_margin_step() const {
    return std::min(static_cast<int>(average_margin_step_) + extra_margin_steps_, kMaxMarginStep);
  }

  std::vector<DeviceId> calibrated_devices_;
  std::vector<double> drifts_;  ///< Real and imaginary part for each device number
  double noise_power_ = 0;
  double guard_noise_power_ = 0;
  int fit_order_ = 0;
  int span_ticks_ = 0;
  std::vector<float> iq_image_{0, 0};
  double rx_gain_db_ = 0;
  double average_margin_step_ = 0;
  int extra_margin_steps_ = 0;
};

}  // namespace airsum::protocol
