#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "experiment/links/analog_link_factory.hpp"
#include "experiment/links/digital_link.hpp"
#include "experiment/trainer.hpp"

namespace airsum::experiment {

/// Everything that one trial of training needs.
struct TrainingConfig {
  TrainerConfig trainer;
  LocalTrainingConfig local_training;
  GradientSourceConfig gradient_source;
  std::variant<AnalogLinkConfig, DigitalLinkConfig> link;
  MetricsConfig metrics;
  std::optional<StepVarianceConfig> step_variance;  ///< Set if Theorem 1 applies
};

/// Returns a trial's network of devices in other processes.
using NetworkFactory = std::function<std::unique_ptr<runtime::Network>(const TrialContext&)>;

/// Builds the link, metrics and executor of one trial, and trains on them. If `make_remote_network`
/// is empty, all devices are in this process; otherwise `config.link` must be a RadioLinkConfig.
records::TrialResult run_training_trial(const TrainingConfig& config, const learning::Task& task,
                                        const TrialRun& run,
                                        const NetworkFactory& make_remote_network = {});

}  // namespace airsum::experiment
