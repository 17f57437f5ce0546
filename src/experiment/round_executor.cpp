#include "experiment/round_executor.hpp"

#include "core/vectors.hpp"

namespace airsum::experiment {

bool RoundExecutor::prepare_round(int round, std::span<const float> model) {
  metrics_.begin_round(model);
  return link_.broadcast_model(round, model);
}

records::RoundRecord RoundExecutor::execute_round(int round, records::OptionalMetric learning_rate,
                                                  Buffer<float>& mean) {
  std::vector non_finite_devices = link_.find_non_finite_devices();
  LinkReport report;
  report.is_usable = false;
  if (non_finite_devices.empty()) report = link_.aggregate_gradients(round, mean);

  records::RoundRecord record = metrics_.make_record(round, report, learning_rate, mean);
  if (report.is_usable) renormalize_weights(record.devices, mean);
  if (!non_finite_devices.empty()) record.status = records::RoundStatus::diverged;
  record.non_finite_devices = std::move(non_finite_devices);
  return record;
}

void RoundExecutor::renormalize_weights(std::span<const records::DeviceRecord> senders,
                                        std::span<float> mean) const {
  if (device_weights_.empty() || senders.size() == device_weights_.size()) return;
  float total_weight = 0;
  for (const records::DeviceRecord& sender : senders)
    total_weight += device_weights_.at(sender.device_id.get_index());
  scale_values(mean, static_cast<float>(senders.size()) / total_weight);
}

}  // namespace airsum::experiment
