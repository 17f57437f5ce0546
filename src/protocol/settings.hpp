#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "control/backoff.hpp"
#include "control/pattern_search.hpp"
#include "control/scheme.hpp"
#include "core/device_id.hpp"
#include "hw/ris_driver.hpp"
#include "phy/analog/payload_modem.hpp"

namespace airsum::protocol {

/// Settings of the server's RIS control.
struct RisControlConfig {
  hw::RisDriver* driver = nullptr;  ///< Null if the testbed has no RIS
  RisSpecification shape;
  control::SearchSettings search;
  double gain_change_threshold_db =
      3;  ///< Change of a device's gain that triggers a new channel estimate
};

/// Parameters that the server and all devices share, and the server's own settings.
struct ProtocolSettings {
  std::size_t value_count = 1;  ///< Length of a gradient, M
  /// Of every signal, except where a long channel or the next two fields change that of the frames.
  phy::Numerology numerology = phy::kDefaultNumerology;
  std::optional<int> frame_fft_size{};
  std::optional<int> frame_cp_length{};
  phy::Mapping mapping = phy::Mapping::real;
  bool uses_precompensation = true;
  double sample_rate = 10e6;
  double carrier_hz = 2.45e9;
  Tick lead_ticks = 10'000;  ///< The minimum, if `is_lead_adaptive` is set
  Tick pad_ticks = 0;        ///< The zeros that the radio sends before and after each burst
  bool is_lead_adaptive = false;
  bool is_realtime = false;  ///< Whether a round requests real-time priority
  control::PowerSettings power{};
  std::string timer_scheme = "slots";  ///< The `timer_name` of a FeedbackScheme
  double timer_step_db = 0.25;
  std::optional<control::BackoffMap> backoff{};  ///< Required by the backoff timer
  double check_tolerance = 0.25;
  int max_retries = 3;
  /// A device with an unusable link is left out of a round if this many remain. Unset: never.
  std::optional<int> min_sender_count{};

  bool has_free_clocks = false;
  double crystal_ppm = 2;  ///< Maximum frequency error of a free clock

  bool uses_reciprocity = false;
  /// The frequency shape of each calibrated device's reciprocity coefficients.
  std::map<DeviceId, phy::Spectrum> reciprocity_shapes{};
  /// Design SNR of signals for which the server does not know the weakest device's SNR.
  double min_snr_db = -5;
  bool uses_digital_uplink = false;
  RisControlConfig ris{};
  /// If set, the server calls it before each capture, and its exception aborts the round.
  std::function<void()> throw_if_cancelled{};

  [[nodiscard]] double get_normalized_carrier() const { return carrier_hz / sample_rate; }
  /// Returns the largest offset between two carriers, in cycles per tick.
  [[nodiscard]] double get_max_cfo() const {
    return has_free_clocks ? 2e-6 * crystal_ppm * get_normalized_carrier() : 0;
  }

  [[nodiscard]] phy::PayloadLayout get_payload_layout() const {
    return {numerology, value_count, mapping};
  }
};

}  // namespace airsum::protocol
