#pragma once

#include <array>
#include <cmath>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/buffer.hpp"
#include "core/device_id.hpp"
#include "core/warning.hpp"
#include "hw/radio_session.hpp"
#include "protocol/failure.hpp"

namespace airsum::records {

/// Empty if the quantity was not measured.
using OptionalMetric = std::optional<double>;

/// Empty if `power_ratio` is 0, infinite or NaN.
inline OptionalMetric convert_to_finite_db(double power_ratio) {
  const double ratio_db = power_to_db(power_ratio);
  return std::isfinite(ratio_db) ? OptionalMetric(ratio_db) : std::nullopt;
}

/// The resources that the scheduler assigned to a device on the digital uplink.
struct DeviceAllocation {
  double bits = 0;  ///< Quantiser resolution
  double rate_bps = 0;
  double cpu_hz = 0;
};

/// One row of devices.csv; docs/run-directory.md defines the columns.
struct DeviceRecord {
  DeviceId device_id;
  OptionalMetric gain;
  OptionalMetric gradient_norm;
  OptionalMetric power;
  OptionalMetric weight;  ///< Weight of the device's gradient in the aggregate
  OptionalMetric snr;
  OptionalMetric phase_deg;
  OptionalMetric transmit_w;
  std::optional<DeviceAllocation> allocation;

  [[nodiscard]] OptionalMetric get_snr_db() const {
    return snr > 0 ? OptionalMetric(power_to_db(snr.value_or(0))) : std::nullopt;
  }
};

/// Output of the resource scheduler (`uplink = "digital"`) for one round.
struct SchedulerRecord {
  double latency_s = 0;
  double power_w = 0;
  double device_power_w = 0;
  int batch_size = 0;
  double bits = 0;
  double accuracy_estimate = 0;
  double accuracy_target = 0;
  double latency_target_s = 0;
  std::array<double, 3> queues{};  ///< Backlogs of the virtual queues Z, Q and Y
};

enum class RoundStatus : std::uint8_t { applied, dropped, diverged };

inline const char* get_status_name(RoundStatus status) {
  constexpr std::array kNames{"applied", "dropped", "diverged"};
  return kNames.at(std::to_underlying(status));
}

/// A round's energy and time, and what the server knows of its link without the gradients.
struct LinkMetrics {
  OptionalMetric energy_j;
  OptionalMetric signalling_j;
  OptionalMetric air_time_s;
  OptionalMetric lead_s;
  OptionalMetric refresh_s;
  OptionalMetric survey_s;
  OptionalMetric model_s;
  OptionalMetric collisions;
  OptionalMetric estimated_nmse_db;
  OptionalMetric retransmitted_fraction;
  OptionalMetric doppler_hz;
  std::vector<protocol::AttemptFailure> failures;  ///< One per failed attempt
  /// The distinct causes of symbols that were lost in attempts that did not fail.
  std::vector<protocol::AttemptFailure> frame_failures;
  std::vector<DeviceId> excluded_devices;  ///< Ready, but left out for an unusable link
};

/// One row of rounds.csv; docs/run-directory.md defines the columns.
struct RoundRecord : LinkMetrics {
  int trial = 1;
  int round = 1;
  RoundStatus status = RoundStatus::applied;
  OptionalMetric gap;
  OptionalMetric accuracy;
  OptionalMetric loss;
  OptionalMetric nmse_db;
  OptionalMetric noise_limit_db;
  OptionalMetric gamma;
  OptionalMetric learning_rate;  ///< Used in this round's optimiser step
  OptionalMetric effective_rate;
  OptionalMetric contraction;
  OptionalMetric residual;
  OptionalMetric bound;
  OptionalMetric floor;
  /// Contribution of mini-batch and channel noise to the squared norm of an SGD step.
  OptionalMetric step_variance;
  std::optional<SchedulerRecord> scheduler;
  std::vector<DeviceRecord> devices;         ///< The devices that transmitted
  std::vector<DeviceId> non_finite_devices;  ///< The devices whose gradient has NaN or infinity

  [[nodiscard]] std::string describe_last_failure() const {
    return failures.empty() ? "no device participated" : format_failure(failures.back());
  }

  /// The number of devices in the model update: 0 unless the round was applied.
  [[nodiscard]] std::size_t get_sender_count() const {
    return status == RoundStatus::applied ? devices.size() : 0;
  }

  /// The number of attempts after the first.
  [[nodiscard]] std::size_t get_retry_count() const {
    return failures.size() - (status == RoundStatus::dropped && !failures.empty() ? 1 : 0);
  }
};

enum class TrialStatus : std::uint8_t { finished, diverged, failed, interrupted };

inline const char* get_status_name(TrialStatus status) {
  constexpr std::array kNames{"finished", "diverged", "failed", "interrupted"};
  return kNames.at(std::to_underlying(status));
}

struct TrialResult {
  TrialStatus status = TrialStatus::finished;
  std::string reason;           ///< Why `status` is not `finished`
  Buffer<float> output_vector;  ///< The last finite model, or the mean that `aggregate` outputs
  std::vector<hw::RadioStatus> radios;
  bool is_paused = false;      ///< The trial and the run stopped early, and can be resumed
  std::exception_ptr error{};  ///< The exception that paused the trial, if it is not a RunError
  std::vector<Warning> warnings{};
};

}  // namespace airsum::records
