#include "control/rule.hpp"

#include <array>
#include <ranges>
#include <utility>

namespace airsum::control {
namespace {

struct SchemeEntry {
  const char* name;
  RuleFactory* make;
  RequiredFeedback required_feedback;
  RateSchedule schedule;
  double decay_rounds;
};

constexpr std::array kSchemeEntries{
#define AIRSUM_SCHEME(identifier, name, maker, need, schedule, rounds) \
  SchemeEntry{name, maker, RequiredFeedback::need, RateSchedule::schedule, rounds},
#include "control/schemes/list.inc"
#undef AIRSUM_SCHEME
};

const SchemeEntry& get_scheme_entry(Scheme scheme) {
  return kSchemeEntries.at(std::to_underlying(scheme));
}

}  // namespace

std::vector<std::string> get_scheme_names() {
  return kSchemeEntries | std::views::transform(&SchemeEntry::name) |
         std::ranges::to<std::vector<std::string>>();
}

const char* get_scheme_name(Scheme scheme) { return get_scheme_entry(scheme).name; }

RequiredFeedback get_required_feedback(Scheme scheme) {
  return get_scheme_entry(scheme).required_feedback;
}

double compute_rate_factor(const PowerSettings& settings, std::int64_t round) {
  const SchemeEntry& entry = get_scheme_entry(settings.scheme);
  const RateSchedule schedule = settings.schedule.value_or(entry.schedule);
  if (schedule == RateSchedule::fixed) return 1;
  const double growth =
      1 + static_cast<double>(round - 1) / settings.decay_rounds.value_or(entry.decay_rounds);
  return 1 / (schedule == RateSchedule::inverse ? growth : growth * growth);
}

PowerController::PowerController(const PowerSettings& settings)
    : rule_(get_scheme_entry(settings.scheme).make(settings)),
      device_weights_(settings.device_weights) {}

void PowerController::assign_weights() {
  if (device_weights_.empty() || !devices.front().device) return;
  double total = 0;
  for (Metric& device : devices)
    total += device.weight = device_weights_.at(device.get_device_id().get_index());
  for (Metric& device : devices) device.weight *= static_cast<double>(devices.size()) / total;
}

double PowerController::compute_total_weight(double divisor) const {
  if (!std::isfinite(divisor)) return 1;
  double sum = 0;
  for (std::size_t k = 0; k < devices.size(); ++k) sum += amplitudes_[k] * devices[k].weight;
  return sum / divisor;
}

double PowerController::allocate(Scene scene) {
  assign_weights();
  scene.devices = devices;
  const double max_rms = scene.get_max_rms();
  amplitudes_.assign(devices.size(), max_rms > 0 ? 0 : compute_cap(0));
  if (max_rms == 0) return compute_cap(0);
  for (Metric& device : devices) device.rms = std::max(device.rms, 1e-15 * max_rms);
  const double divisor = rule_->allocate(scene, amplitudes_);
  for (std::size_t k = 0; k < devices.size(); ++k) {
    amplitudes_[k] = std::min(amplitudes_[k], devices[k].cap());
  }
  return divisor;
}

}  // namespace airsum::control
