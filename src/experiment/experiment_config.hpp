// Maps the user's settings to the configuration structs of this directory. Unless stated otherwise,
// `settings` must have passed config::resolve_settings.
#pragma once

#include "config/settings.hpp"
#include "experiment/array_aggregator.hpp"
#include "experiment/trial_runner.hpp"
#include "experiment/trial_setup.hpp"
#include "io/matrix.hpp"

namespace airsum::experiment {

/// `settings` must also have passed resolve_task_settings.
LocalTrainingConfig make_local_training_config(const config::Settings& settings);

/// `settings` must also have passed resolve_task_settings. `trial` is 1-based.
TrainingConfig make_training_config(const config::Settings& settings, const learning::Task& task,
                                    int trial);

/// For rows of `value_count` entries. The uplink is analog, whatever the setting `uplink` is.
AggregatorConfig make_aggregator_config(const config::Settings& settings, std::size_t value_count,
                                        int trial = 1);

TrialRunnerConfig make_trial_runner_config(const config::Settings& settings);

/// The energy of one tick at peak power, which is the unit of energy in DeviceTxStats.
double compute_joules_per_tick(const config::Settings& settings, DeviceId device_id);

/// The array sizes that the link accepts. `settings` may be unresolved. Throws InputError if the
/// uplink is digital.
io::MatrixLimits get_array_limits(const config::Settings& settings);

/// Resolves `settings` for an array of `row_count` rows, and returns a warning for each setting
/// that has no effect. Throws InputError if the testbed cannot aggregate the array.
std::vector<Warning> resolve_array_settings(config::Settings& settings, std::size_t row_count);

}  // namespace airsum::experiment
