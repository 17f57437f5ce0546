#include "experiment/links/analytic_link.hpp"

#include <cmath>

namespace airsum::experiment {

bool AnalyticLink::broadcast_model(int round, std::span<const float> model) {
  rows_ = source_.collect_gradients(round, model);
  statistics_.compute_from(rows_);
  ground_truth_.record_statistics(rows_, statistics_);
  return true;
}

std::vector<DeviceId> AnalyticLink::find_non_finite_devices() const {
  std::vector<DeviceId> device_ids;
  for (std::size_t index = 0; index < statistics_.norms.size(); ++index) {
    if (!std::isfinite(statistics_.norms[index])) device_ids.push_back(DeviceId::from_index(index));
  }
  return device_ids;
}

LinkReport ErrorFreeLink::aggregate_gradients(int /*round*/, Buffer<float>& mean) {
  mean = get_statistics().mean;
  LinkReport report;
  report.is_exact = true;
  return report;
}

}  // namespace airsum::experiment
