#include "control/resource_scheduler.hpp"

#include <algorithm>
#include <boost/math/tools/minima.hpp>

namespace airsum::control {
namespace {

constexpr double kInfiniteCost = std::numeric_limits<double>::infinity();

// Precision of the Brent searches.
constexpr int kCoarsePrecisionBits = 5;
constexpr int kFinePrecisionBits = 20;

}  // namespace

ResourceAllocation ResourceScheduler::compute_fastest_allocation(const Option& option,
                                                                 double batch_size) const {
  const ShannonLinkModel& link = links_[option.link_index];
  return evaluate_allocation(settings_.device, link,
                             get_workload(option.bit_depth_index, batch_size),
                             settings_.device.max_hz, link.get_max_bps());
}

ResourceScheduler::Totals ResourceScheduler::add_option(Totals totals, const Option& option,
                                                        double batch_size) const {
  const double steps = (1 << static_cast<int>(settings_.bits[option.bit_depth_index])) - 1;
  return {totals.count + 1, std::max(totals.latency_s, option.resources.latency_s),
          totals.power_w + option.resources.power_w,
          totals.information + batch_size / (1 + 4 / (steps * steps))};
}

double ResourceScheduler::compute_objective(const Totals& totals) const {
  const ResourceAllocation& server = server_allocations_[static_cast<std::size_t>(totals.count)];
  return weights_.latency * (totals.latency_s + server.latency_s) + totals.power_w +
         server.power_w -
         weights_.learning * totals.information / (totals.information + settings_.half_samples);
}

void ResourceScheduler::update_best(const Totals& totals, double batch_size) {
  if (selected_.empty() || compute_objective(totals) >= best_objective_) return;
  best_objective_ = compute_objective(totals);
  best_ = selected_;
  best_batch_size_ = batch_size;
}

template <class Allocator>
void ResourceScheduler::select_greedily(const Allocator& allocate) {
  for (const double batch_size : settings_.batches) {
    options_.clear();
    for (std::size_t link_index = 0; link_index < links_.size(); ++link_index) {
      for (std::size_t bit_depth_index = 0; bit_depth_index < packet_bits_.size();
           ++bit_depth_index) {
        const ResourceAllocation candidate =
            allocate(Option{link_index, bit_depth_index, {}}, batch_size);
        if (candidate.rate_bps > 0) options_.push_back({link_index, bit_depth_index, candidate});
      }
    }
    selected_.clear();
    Totals totals;
    const auto evaluate_option = [&](const Option& option) {
      return compute_objective(add_option(totals, option, batch_size));
    };
    while (!options_.empty()) {
      const Option next = std::ranges::min(options_, {}, evaluate_option);
      if (!selected_.empty() && evaluate_option(next) >= compute_objective(totals)) break;
      totals = add_option(totals, selected_.emplace_back(next), batch_size);
      std::erase_if(options_,
                    [&](const Option& option) { return option.link_index == next.link_index; });
    }
    update_best(totals, batch_size);
  }
}

// For a given deadline, each device's minimum power is independent of the other devices.
void ResourceScheduler::select_for_deadlines(double nominal_latency_s) {
  const auto strongest_link_index =
      static_cast<std::size_t>(std::ranges::max_element(snrs_) - snrs_.begin());
  const auto shortest_packet_index =
      static_cast<std::size_t>(std::ranges::min_element(packet_bits_) - packet_bits_.begin());
  const double min_latency_s =
      compute_fastest_allocation({strongest_link_index, shortest_packet_index, {}},
                                 std::ranges::min(settings_.batches))
          .latency_s;
  for (const double factor : {0.5, 0.7, 1.0, 1.4, 2.0}) {
    const double deadline_s = factor * std::max(nominal_latency_s, min_latency_s);
    select_greedily([&](const Option& option, double batch_size) {
      if (compute_fastest_allocation(option, batch_size).latency_s > deadline_s)
        return ResourceAllocation();
      return minimize_power(settings_.device, links_[option.link_index],
                            get_workload(option.bit_depth_index, batch_size), deadline_s,
                            kCoarsePrecisionBits);
    });
  }
}

void ResourceScheduler::equalise_latencies() {
  double min_latency_s = 0;
  double max_latency_s = 0;
  for (const Option& option : best_) {
    const Workload workload = get_workload(option.bit_depth_index, best_batch_size_);
    min_latency_s =
        std::max(min_latency_s, compute_fastest_allocation(option, best_batch_size_).latency_s);
    max_latency_s = std::max(
        max_latency_s, workload.cycles / settings_.device.min_hz + workload.bits / limits_.min_bps);
  }
  const auto allocate_for_deadline = [&](double log_deadline) {
    const double deadline_s = min_latency_s * std::exp(log_deadline);
    double cost = weights_.latency * deadline_s;
    for (Option& option : best_) {
      option.resources = minimize_power(settings_.device, links_[option.link_index],
                                        get_workload(option.bit_depth_index, best_batch_size_),
                                        deadline_s, kFinePrecisionBits);
      cost += option.resources.power_w;
    }
    return cost;
  };
  allocate_for_deadline(
      boost::math::tools::brent_find_minima(
          allocate_for_deadline, 0.0, std::log(max_latency_s / min_latency_s), kFinePrecisionBits)
          .first);
}

// At a common rate, the total power equals that of one device whose 1 / SNR is the sum over all
// devices.
void ResourceScheduler::select_equal_rate() {
  double inverse_snr = 0;
  for (const double snr : snrs_) inverse_snr += 1 / snr;
  const auto count = static_cast<double>(snrs_.size());
  const double max_bps = ShannonLinkModel(limits_, std::ranges::min(snrs_)).get_max_bps();
  const ShannonLinkModel combined_link(
      {limits_.bandwidth_hz, limits_.min_bps, max_bps, count * limits_.max_power_w},
      count / inverse_snr);
  for (const double batch_size : settings_.batches) {
    for (std::size_t bit_depth_index = 0; bit_depth_index < packet_bits_.size();
         ++bit_depth_index) {
      const Workload workload = get_workload(bit_depth_index, batch_size);
      const double hz =
          settings_.device.compute_optimal_hz(weights_.latency / count, workload.cycles);
      const double bps = combined_link.compute_optimal_bps(weights_.latency, workload.bits);
      selected_.clear();
      Totals totals;
      for (std::size_t link_index = 0; link_index < links_.size(); ++link_index) {
        selected_.push_back(
            {link_index, bit_depth_index,
             evaluate_allocation(settings_.device, links_[link_index], workload, hz, bps)});
        totals = add_option(totals, selected_.back(), batch_size);
      }
      update_best(totals, batch_size);
    }
  }
}

RoundAllocation ResourceScheduler::schedule_round(LyapunovWeights weights,
                                                  std::span<const double> snrs,
                                                  double nominal_latency_s) {
  weights_ = weights;
  devices_.clear();
  snrs_.clear();
  links_.clear();
  server_allocations_.assign(1, {});
  for (std::size_t index = 0; index < snrs.size(); ++index) {
    const double snr = snrs[index];
    if (!ShannonLinkModel(limits_, snr).is_usable()) continue;
    devices_.push_back(DeviceId::from_index(index));
    links_.emplace_back(limits_, snrs_.emplace_back(snr));
    const double cycles = settings_.server_cycles * static_cast<double>(devices_.size());
    const double hz = settings_.server.compute_optimal_hz(weights.latency, cycles);
    server_allocations_.push_back({hz, 0, cycles / hz, settings_.server.compute_power_w(hz)});
  }
  if (devices_.empty()) return {};

  best_objective_ = kInfiniteCost;
  if (settings_.allocation == AllocationPolicy::exact) {
    select_for_deadlines(nominal_latency_s);
    equalise_latencies();
  } else if (settings_.allocation == AllocationPolicy::poster) {
    select_greedily([&](const Option& option, double batch_size) {
      const ShannonLinkModel& link = links_[option.link_index];
      const Workload workload = get_workload(option.bit_depth_index, batch_size);
      return evaluate_allocation(
          settings_.device, link, workload,
          settings_.device.compute_optimal_hz(weights.latency, workload.cycles),
          link.compute_optimal_bps(weights.latency, workload.bits));
    });
  } else {
    select_equal_rate();
  }

  const ResourceAllocation& server = server_allocations_[best_.size()];
  RoundAllocation result{{}, static_cast<int>(best_batch_size_), server.latency_s, server.power_w};
  std::ranges::sort(best_, {}, &Option::link_index);
  for (const auto& [link_index, bit_depth_index, resources] : best_) {
    result.senders.push_back(
        {devices_[link_index], static_cast<int>(settings_.bits[bit_depth_index]), resources});
  }
  return result;
}

}  // namespace airsum::control
