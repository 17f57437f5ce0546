// DSEC and GCADS, (50): SCI's level for the devices selected by virtual queues of past energy use.
// The paper omits the selection criteria, so these are reconstructed. GCADS devices also apply a
// GradientResidual.

#include "control/rule.hpp"

namespace airsum::control {
namespace {

class Dsec final : public Rule {
 public:
  Dsec(double budget_j, double merit_weight) : budget_j_(budget_j), merit_weight_(merit_weight) {}

  double allocate(const Scene& scene, std::span<double> amplitudes) override {
    const double max_rms = scene.get_max_rms();
    const double max_gain = std::ranges::max(scene.devices, {}, &Metric::gain).gain;
    const double level = scene.get_min_gain() / max_rms;
    const auto compute_energy = [&](const Metric& device) {
      return scene.peak_j * std::pow(level / device.cap(), 2) / budget_j_;
    };
    costs_.clear();
    for (const Metric& device : scene.devices) {
      const double merit = std::pow(device.rms / max_rms, 2) + device.gain / max_gain;
      costs_.emplace_back(get_queue(device) * compute_energy(device) - merit_weight_ * merit,
                          costs_.size());
    }
    std::ranges::sort(costs_);

    const double noise = scene.noise / (level * level * scene.get_mean_square());
    std::pair<double, std::size_t> best{compute_cap(0), 1};
    double cost = 0;
    for (std::size_t sender_count = 1; sender_count <= costs_.size(); ++sender_count) {
      cost += costs_[sender_count - 1].first;
      const auto count = static_cast<double>(sender_count);
      best = std::min(best, {kErrorWeight * (1 + noise / count) / count + cost, sender_count});
    }
    double total_weight = 0;
    for (std::size_t rank = 0; rank < costs_.size(); ++rank) {
      const std::size_t k = costs_[rank].second;
      const Metric& device = scene.devices[k];
      const bool is_selected = rank < best.second;
      amplitudes[k] = is_selected ? level : 0;
      total_weight += is_selected ? device.weight : 0;
      get_queue(device) =
          std::max(get_queue(device) + (is_selected ? compute_energy(device) : 0) - 1, kMinQueue);
    }
    return total_weight * level;
  }

  void serialize(Archive& archive) override { archive(queues_); }

 private:
  static constexpr double kErrorWeight = 1e4;  // V
  static constexpr double kMinQueue = 0.1;

  double& get_queue(const Metric& device) {
    const int number = device.get_device_id().get_number();
    if (std::ssize(queues_) <= number) queues_.resize(number + 1, kMinQueue);
    return queues_[number];
  }

  double budget_j_;
  double merit_weight_;
  std::vector<double> queues_;  ///< Indexed by device number, as checkpoints store it
  std::vector<std::pair<double, std::size_t>> costs_;
};

}  // namespace

std::unique_ptr<Rule> make_dsec(const PowerSettings& settings) {
  return std::make_unique<Dsec>(settings.budget_j, 0);
}

std::unique_ptr<Rule> make_gcads(const PowerSettings& settings) {
  return std::make_unique<Dsec>(settings.budget_j, 0.5);
}

}  // namespace airsum::control
