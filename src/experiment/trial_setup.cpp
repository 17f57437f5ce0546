#include "experiment/trial_setup.hpp"

#include "experiment/links/radio_link.hpp"

namespace airsum::experiment {

records::TrialResult run_training_trial(const TrainingConfig& config, const learning::Task& task,
                                        const TrialRun& run,
                                        const NetworkFactory& make_remote_network) {
  const TrialContext& trial = run.trial;
  std::optional<StepVarianceEstimator> step_variance;
  if (config.step_variance && !make_remote_network)
    step_variance.emplace(*config.step_variance, task);
  RoundMetrics metrics(config.metrics, trial, std::move(step_variance));
  const auto train_on_link = [&](Link& link) {
    RoundExecutor executor(link, metrics, config.local_training.device_weights);
    return train_trial(config.trainer, task, executor, run);
  };

  if (make_remote_network) {
    const auto& radio_config = std::get<RadioLinkConfig>(std::get<AnalogLinkConfig>(config.link));
    RemoteGradientObserver observer(metrics);
    RadioLink link(radio_config.reporter, trial, make_remote_network(trial), observer);
    return train_on_link(link);
  }
  const LocalTrainer local_trainer(config.local_training, task, *trial.stop);
  if (const auto* digital_config = std::get_if<DigitalLinkConfig>(&config.link))
    return train_on_link(*make_digital_link(*digital_config, trial, task, local_trainer, metrics));
  TrainedGradients source(config.gradient_source, local_trainer, trial.number, metrics);
  return train_on_link(
      *make_analog_link(std::get<AnalogLinkConfig>(config.link), trial, source, metrics));
}

}  // namespace airsum::experiment
