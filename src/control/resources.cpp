#include "control/resources.hpp"

#include <algorithm>
#include <boost/math/special_functions/lambert_w.hpp>
#include <boost/math/tools/minima.hpp>
#include <numbers>

namespace airsum::control {

double Cpu::compute_optimal_hz(double latency_weight, double cycles) const {
  return std::clamp(std::pow(latency_weight * cycles / (3 * capacitance), 0.25), min_hz, max_hz);
}

ShannonLinkModel::ShannonLinkModel(const RadioLimits& limits, double snr)
    : nats_per_bps_(std::numbers::ln2 / limits.bandwidth_hz),
      noise_w_(limits.max_power_w / snr),
      min_bps_(limits.min_bps),
      max_bps_(std::min(limits.max_bps, std::log1p(snr) / nats_per_bps_)) {}

double ShannonLinkModel::compute_power_w(double bps) const {
  return noise_w_ * std::expm1(bps * nats_per_bps_);
}

double ShannonLinkModel::compute_optimal_bps(double latency_weight, double bits) const {
  const double half_nats =
      boost::math::lambert_w0(std::sqrt(latency_weight * bits * nats_per_bps_ / noise_w_) / 2);
  return std::clamp(2 * half_nats / nats_per_bps_, min_bps_, max_bps_);
}

ResourceAllocation evaluate_allocation(const Cpu& cpu, const ShannonLinkModel& link,
                                       Workload workload, double hz, double bps) {
  return {hz, bps, workload.cycles / hz + workload.bits / bps,
          cpu.compute_power_w(hz) + link.compute_power_w(bps)};
}

ResourceAllocation minimize_power(const Cpu& cpu, const ShannonLinkModel& link, Workload workload,
                                  double deadline_s, int precision_bits) {
  const auto allocate_for_tx_time = [&](double tx_time_s) {
    return evaluate_allocation(cpu, link, workload,
                               std::max(workload.cycles / (deadline_s - tx_time_s), cpu.min_hz),
                               workload.bits / tx_time_s);
  };
  const double max_tx_time_s =
      std::min(workload.bits / link.get_min_bps(), deadline_s - workload.cycles / cpu.max_hz);
  const double min_tx_time_s =
      std::max(workload.bits / link.get_max_bps(), deadline_s - workload.cycles / cpu.min_hz);
  if (min_tx_time_s >= max_tx_time_s) return allocate_for_tx_time(max_tx_time_s);
  const auto compute_power_w = [&](double fraction) {
    return allocate_for_tx_time(fraction * max_tx_time_s).power_w;
  };
  return allocate_for_tx_time(
      max_tx_time_s * boost::math::tools::brent_find_minima(
                          compute_power_w, min_tx_time_s / max_tx_time_s, 1.0, precision_bits)
                          .first);
}

}  // namespace airsum::control
