#pragma once

#include <cmath>
#include <functional>
#include <optional>

#include "core/vectors.hpp"
#include "runtime/network.hpp"

namespace airsum::distributed {

/// One row of sent.csv.
struct DeviceRoundRecord {
  DeviceId device_id;
  int trial = 0;
  int round = 0;
  double gradient_norm = 0;
  protocol::DeviceTxStats tx_stats{};
};

/// Computes one device's gradients through a callback, and emits the record of each round when the
/// next model arrives, which is outside the real-time path.
class DeviceRoundRecorder {
 public:
  using RecordCallback = std::function<void(const DeviceRoundRecord&)>;

  DeviceRoundRecorder(DeviceId device_id, runtime::GradientCallback compute_gradient,
                      RecordCallback write_record)
      : device_id_(device_id),
        compute_gradient_(std::move(compute_gradient)),
        write_record_(std::move(write_record)) {}

  /// Returns false if the gradient is not finite.
  bool compute_gradient(const protocol::ModelMessage& model, Buffer<float>& gradient) {
    flush_record();
    compute_gradient_(device_id_, model.trial, model.round, model.values, gradient);
    const double norm = std::sqrt(compute_squared_norm(gradient));
    record_ = {device_id_, model.trial, model.round, norm};
    return std::isfinite(norm);
  }

  void set_tx_stats(const protocol::DeviceTxStats& tx_stats) {
    if (record_) record_->tx_stats = tx_stats;
  }

  void flush_record() {
    if (record_) write_record_(*record_);
    record_.reset();
  }

 private:
  DeviceId device_id_;
  runtime::GradientCallback compute_gradient_;
  RecordCallback write_record_;
  std::optional<DeviceRoundRecord> record_;
};

}  // namespace airsum::distributed
