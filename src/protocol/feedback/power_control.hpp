#pragma once

// The exchange of timers and grants that sets each device's transmit power, for any scheme.

#include <boost/circular_buffer.hpp>

#include "control/fading_estimator.hpp"
#include "protocol/csi/channel_state.hpp"
#include "protocol/device_context.hpp"
#include "protocol/feedback/scheme.hpp"
#include "protocol/server_context.hpp"

namespace airsum::protocol {

/// The scaling of the received sum that results from the grants of one timer.
struct PowerAllocation {
  std::uint16_t timer_id = 0;
  double divisor = 1;
  double total_weight = 1;  ///< The sum of the amplitudes, over the divisor
  /// The error of each value of the mean that unequal amplitudes cause, for independent gradients.
  double bias_variance = 0;
  double power_gain = 1;  ///< The power of the result over that of the mean, for such gradients
};

class PowerControlServer {
 public:
  explicit PowerControlServer(ServerContext& context);

  [[nodiscard]] const FeedbackScheme& get_scheme() const { return scheme_; }

  void begin_attempt(const ChannelState& channel);
  /// False while a sequential scheme waits for a timer.
  [[nodiscard]] bool can_request_timer() const {
    return !scheme_.is_sequential || !is_timer_pending_;
  }
  /// The timers since the last complete one, for a sequential scheme; otherwise 0.
  [[nodiscard]] int get_search_step() const { return next_request_.search_step; }
  /// The caller sets the time of the level.
  TimerRequest request_timer();
  /// Call one of these for each request, in order. `symbols` are equalised.
  TimerResult receive_timer(RoundState& round, const TimerRequest& request,
                            double target_rx_amplitude, std::span<const phy::Spectrum> symbols);
  void discard_timer() { is_timer_pending_ = false; }

  /// That of the latest timer which changed the grants.
  [[nodiscard]] const std::optional<PowerAllocation>& get_allocation() const { return allocation_; }
  /// Appends the grants of that allocation to the transceiver's burst.
  void append_grants(AttemptId id, const DownlinkLayout& downlink);

  // A checkpoint stores the state of other components between these two parts.
  void serialize_level_history(Archive& archive) { archive(last_level_db_, backoff_scale_); }
  void serialize_power_rule(Archive& archive);

 private:
  /// Runs the power rule on `metrics_`.
  void allocate_power(std::uint16_t timer_id);

  ServerContext& context_;
  const FeedbackScheme& scheme_;
  std::unique_ptr<FeedbackReceiver> receiver_;
  control::PowerController controller_;
  control::FadingEstimator fading_estimator_{phy::kMaxDevices};
  double payload_duration_s_;
  /// The last round's level relative to its weakest gain; the centre of the next slot window.
  std::optional<double> last_level_db_;
  control::BackoffScale backoff_scale_;  ///< Relative to the receive gain

  // Of the current attempt.
  phy::Numerology numerology_;
  phy::PacketCodec packet_codec_;
  double noise_power_ = 0;
  double reference_gain_db_ = 0;
  double rx_gain_db_ = 0;
  TimerRequest next_request_;
  bool is_timer_pending_ = false;
  std::vector<control::Metric> metrics_;
  std::vector<control::Metric> allocated_metrics_;
  std::optional<PowerAllocation> allocation_;
  std::vector<Grant> grants_;
  /// A rule's state advances once per attempt, so each later allocation restores these first.
  std::string initial_rule_state_;
  control::FadingEstimator initial_fading_estimator_{phy::kMaxDevices};
};

class PowerControlDevice {
 public:
  /// A received grant.
  struct Level {
    std::uint16_t timer_id;
    double amplitude;  ///< The receive amplitude to target, per unit of the gradient
    /// The level should be near the smallest cap, but that of this device was over 3 dB higher.
    bool has_headroom;
  };

  explicit PowerControlDevice(DeviceContext& context);

  void begin_attempt(const phy::Numerology& numerology);
  TimerSymbols make_timer(const TimerRequest& request, double target_rx_amplitude,
                          const control::Metric& metric);
  /// Ignores a grant that is not received, or that belongs to another attempt.
  void receive_grant(const FrameSchedule& schedule, const DownlinkLayout& downlink);
  [[nodiscard]] std::optional<Level> find_level(std::uint16_t timer_id) const;

 private:
  static constexpr std::size_t kHistorySize = 8UZ * kMaxFramesPerTurnaround;

  struct SentTimer {
    std::uint16_t id;
    double level_limit;
    double max_expected_level;  ///< Below it, the device has headroom
  };

  DeviceContext& context_;
  std::unique_ptr<FeedbackTransmitter> transmitter_;
  phy::Numerology numerology_;
  phy::PacketCodec packet_codec_;
  phy::Spectrum downlink_response_;  ///< At the last grant that was received
  boost::circular_buffer<SentTimer> timers_{kHistorySize};
  boost::circular_buffer<Level> levels_{kHistorySize};
};

}  // namespace airsum::protocol
