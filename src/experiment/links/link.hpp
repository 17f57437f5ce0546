#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/binary_archive.hpp"
#include "core/buffer.hpp"
#include "core/device_id.hpp"
#include "core/warning.hpp"
#include "hw/radio_session.hpp"
#include "protocol/round_result.hpp"
#include "records/round_record.hpp"

namespace airsum::experiment {

/// In the paper's units, with powers in watts.
struct SenderChannel {
  double gain;       ///< |h_k|
  double amplitude;  ///< |h_k| sqrt(p_k)
};

/// The resources that a sender used on the digital uplink.
struct SenderResources {
  double transmit_w;
  records::DeviceAllocation allocation;
};

/// The result of one aggregation. Fields that a link does not measure stay empty.
struct LinkReport : records::LinkMetrics {
  bool is_usable = true;
  bool is_exact = false;          ///< Whether the link added no error to the mean
  std::optional<double> level;    ///< The receiver's divisor, per sender
  double total_weight = 1;        ///< The sum of the amplitudes over the divisor
  std::vector<DeviceId> senders;  ///< Empty stands for all devices whose gradients were recorded
  std::vector<SenderChannel> channels;                           ///< Indexed as `senders`
  std::vector<protocol::UplinkMeasurement> uplink_measurements;  ///< Indexed as `senders`
  std::vector<SenderResources> resources;                        ///< Indexed as `senders`
  std::optional<records::SchedulerRecord> scheduler;
};

/// Connects the server to the devices of one trial. Each round calls `broadcast_model` and then,
/// unless a gradient is not finite, `aggregate_gradients`.
class Link {
 public:
  virtual ~Link() = default;

  /// Returns when the devices hold their gradients of `model`, or false if a stop was requested.
  virtual bool broadcast_model(int round, std::span<const float> model) = 0;
  /// The devices that report NaN or infinity in their gradient.
  [[nodiscard]] virtual std::vector<DeviceId> find_non_finite_devices() const = 0;
  /// Estimates the mean of the senders' gradients. `mean` is valid only if the report is usable.
  virtual LinkReport aggregate_gradients(int round, Buffer<float>& mean) = 0;

  /// Saves or restores the state that a resumed trial needs to reproduce an uninterrupted one.
  virtual void serialize_state(Archive& /*archive*/) {}
  [[nodiscard]] virtual std::vector<hw::RadioStatus> get_radio_statuses() const { return {}; }
  [[nodiscard]] virtual std::vector<Warning> get_warnings() const { return {}; }
};

}  // namespace airsum::experiment
