#include "experiment/experiment_config.hpp"

#include <limits>

#include "config/channel_files.hpp"
#include "config/ineffective_settings.hpp"
#include "config/module_settings.hpp"
#include "config/radio_config.hpp"
#include "core/error.hpp"
#include "records/records_config.hpp"
#include "runtime/testbed_config.hpp"

namespace airsum::experiment {
namespace {

FlatChannelConfig make_flat_channel_config(const config::Settings& settings, int trial) {
  return {.device_count = static_cast<std::size_t>(settings.devices),
          .fading = settings.channel.fading,
          .trace = config::load_channel_trace(settings),
          .geometry = settings.channel.geometry,
          .ris = settings.channel.ris,
          .ris_search = settings.protocol.ris.search,
          .testbed_seed = settings.get_testbed_seed(),
          .trial_seed = settings.get_trial_seed(trial)};
}

ModelLinkConfig make_model_link_config(const config::Settings& settings, int trial) {
  const protocol::ProtocolSettings protocol_settings = config::make_protocol_settings(settings, 1);
  return {.channel = make_flat_channel_config(settings, trial),
          .power = settings.power,
          .path_gain_db = settings.link_budget.get_path_gain_db(settings.power.max_dbm),
          .noise_dbm = settings.link_budget.noise_dbm,
          .is_timer_ideal = settings.uses_ideal_timer(),
          .timer_step_db = protocol_settings.timer_step_db,
          .backoff = protocol_settings.backoff};
}

ReporterConfig make_reporter_config(const config::Settings& settings, std::size_t value_count) {
  std::vector<double> peak_powers_w;
  std::vector<double> joules_per_tick;
  for (const DeviceId device_id : make_device_ids(settings.devices)) {
    peak_powers_w.push_back(config::compute_peak_power_w(settings, device_id.get_number()));
    joules_per_tick.push_back(compute_joules_per_tick(settings, device_id));
  }
  std::optional<records::RecordingConfig> recording;
  if (settings.record_iq) recording = records::make_recording_config(settings, value_count);
  return {.sample_rate = settings.channel.sample_rate,
          .numerology = settings.protocol.numerology,
          .peak_powers_w = std::move(peak_powers_w),
          .joules_per_tick = std::move(joules_per_tick),
          .recording = recording,
          .uses_in_band_downlink = settings.uses_in_band_downlink(),
          .uses_reciprocity = settings.csi_source == config::CsiSource::reciprocity,
          .uses_ris = settings.ris.elements > 0,
          .uses_backoff = settings.uses_backoff()};
}

AnalogLinkConfig make_analog_link_config(const config::Settings& settings, std::size_t value_count,
                                         int trial) {
  switch (settings.get_link_kind()) {
    case config::LinkKind::error_free:
      return ErrorFreeLinkConfig{};
    case config::LinkKind::model:
      return make_model_link_config(settings, trial);
    default:
      return RadioLinkConfig{runtime::make_network_config(settings, trial),
                             make_reporter_config(settings, value_count), value_count};
  }
}

PacketTransportConfig make_packet_transport_config(const config::Settings& settings, int trial) {
  const config::AdaptiveSettings& adaptive = settings.adaptive;
  const double peak_power_w = dbm_to_watts(settings.power.max_dbm);
  if (settings.uses_iq_samples()) {
    return ModemTransportConfig{.network = runtime::make_network_config(settings, trial),
                                .reporter = make_reporter_config(settings, 1),
                                .min_rate_bps = adaptive.min_rate_bps,
                                .peak_power_w = peak_power_w};
  }
  return ShannonTransportConfig{
      .channel = make_flat_channel_config(settings, trial),
      .limits = {adaptive.bandwidth_hz, adaptive.min_rate_bps,
                 std::numeric_limits<double>::infinity(), peak_power_w},
      .round_duration_s = adaptive.queues.latency_s.initial_value,
      .mean_snr = db_to_power(settings.get_snr_db()),
      .noise_to_peak_ratio = db_to_power(settings.link_budget.noise_dbm - settings.power.max_dbm)};
}

DigitalLinkConfig make_digital_link_config(const config::Settings& settings, int trial) {
  control::SchedulerSettings scheduler = settings.adaptive.scheduler;
  scheduler.sample_cycles *= settings.task.local_steps;
  return {.transport = make_packet_transport_config(settings, trial),
          .scheduler = std::move(scheduler),
          .queues = settings.adaptive.queues,
          .test_sample_count = settings.adaptive.test_samples,
          .trial_seed = settings.get_trial_seed(trial)};
}

GradientSourceConfig make_gradient_source_config(const config::Settings& settings,
                                                 std::size_t value_count) {
  return {static_cast<std::size_t>(settings.devices), value_count,
          settings.uses_in_band_downlink()};
}

MetricsConfig make_metrics_config(const config::Settings& settings) {
  if (!settings.is_emulated()) return {settings.power, std::nullopt};
  KnownLinkBudget link_budget{
      .peak_to_noise_ratio = db_to_power(settings.power.max_dbm - settings.link_budget.noise_dbm),
      .tx_power_offsets = {},
      .mean_snrs = {},
      .is_iq_mapping = settings.uses_iq_samples() && settings.protocol.mapping == phy::Mapping::iq};
  const bool are_snrs_nominal = !settings.has_device_distances() && !settings.uses_iq_samples();
  const double nominal_snr = db_to_power(settings.get_snr_db());
  for (const DeviceId device_id : make_device_ids(settings.devices)) {
    link_budget.tx_power_offsets.push_back(
        db_to_power(config::compute_tx_gain_offset_db(settings, device_id.get_number())));
    link_budget.mean_snrs.push_back(
        are_snrs_nominal ? nominal_snr : config::compute_mean_snr(settings, device_id));
  }
  return {settings.power, std::move(link_budget)};
}

/// Theorem 1 assumes a known curvature, the analog uplink, and plain SGD with one local step.
std::optional<StepVarianceConfig> make_step_variance_config(const config::Settings& settings,
                                                            const learning::Task& task) {
  const learning::OptimizerSettings& optimizer = settings.optimizer;
  if (!task.get_curvature() || settings.uses_digital_uplink() ||
      optimizer.name != learning::OptimizerName::sgd || optimizer.momentum != 0 ||
      settings.task.local_steps != 1)
    return std::nullopt;
  return StepVarianceConfig{.learning_rate = optimizer.rate.value_or(0),
                            .noise_w = dbm_to_watts(settings.link_budget.noise_dbm),
                            .is_noise_known = settings.is_emulated()};
}

TrainerConfig make_trainer_config(const config::Settings& settings) {
  return {
      .round_count = settings.rounds,
      .evaluation_period = settings.task.get_evaluation_period(),
      .max_consecutive_drops = std::min(settings.max_drops, settings.rounds),
      .optimizer = settings.optimizer,
      .target_gap = settings.stop.gap,
      .target_accuracy = settings.stop.accuracy,
      .max_energy_j = settings.stop.energy_j,
      .is_real_time = settings.uses_hardware_driver(),
      .is_preparation_stateful = settings.uses_in_band_downlink() || settings.uses_digital_uplink(),
      .is_single_trial = settings.trials == 1};
}

}  // namespace

LocalTrainingConfig make_local_training_config(const config::Settings& settings) {
  return {.batch_size = settings.task.get_batch_size(),
          .local_step_count = settings.task.local_steps,
          .learning_rate = settings.optimizer.rate.value_or(0),
          .batch_seed = settings.get_root_seed().derive_seed("batches"),
          .device_weights = settings.power.device_weights};
}

TrainingConfig make_training_config(const config::Settings& settings, const learning::Task& task,
                                    int trial) {
  using LinkConfig = decltype(TrainingConfig::link);
  return {.trainer = make_trainer_config(settings),
          .local_training = make_local_training_config(settings),
          .gradient_source = make_gradient_source_config(settings, task.size()),
          .link = settings.uses_digital_uplink()
                      ? LinkConfig(make_digital_link_config(settings, trial))
                      : LinkConfig(make_analog_link_config(settings, task.size(), trial)),
          .metrics = make_metrics_config(settings),
          .step_variance = make_step_variance_config(settings, task)};
}

AggregatorConfig make_aggregator_config(const config::Settings& settings, std::size_t value_count,
                                        int trial) {
  return {.gradient_source = make_gradient_source_config(settings, value_count),
          .link = make_analog_link_config(settings, value_count, trial),
          .metrics = make_metrics_config(settings),
          .scheme_name = settings.get_scheme_name(),
          .has_block_fading =
              settings.link == config::LinkKind::loopback && settings.has_block_fading(),
          .max_round_count = settings.max_drops};
}

TrialRunnerConfig make_trial_runner_config(const config::Settings& settings) {
  return {.trial_count = settings.trials,
          .checkpoint_interval_s = settings.checkpoint_interval_s,
          .should_record_devices = settings.record_devices,
          .is_real_time = settings.uses_hardware_driver(),
          .summary = records::make_summary_config(settings)};
}

double compute_joules_per_tick(const config::Settings& settings, DeviceId device_id) {
  return config::compute_peak_power_w(settings, device_id.get_number()) /
         settings.channel.sample_rate;
}

io::MatrixLimits get_array_limits(const config::Settings& settings) {
  if (settings.uses_digital_uplink()) {
    throw InputError(
        R"(uplink = "digital" is for training only: `aggregate` requires uplink = "analog")");
  }
  return {static_cast<std::size_t>(settings.get_max_devices()), config::kMaxValues,
          phy::PayloadLayout::kMaxPadding};
}

std::vector<Warning> resolve_array_settings(config::Settings& settings, std::size_t row_count) {
  const config::Settings defaults;
  std::vector<Warning> warnings;
  if (settings.devices != defaults.devices && std::cmp_not_equal(settings.devices, row_count)) {
    warnings.push_back(
        config::make_ineffective_warning("devices", "the array's rows are the devices"));
  }
  if (settings.rounds != defaults.rounds && settings.rounds != 1) {
    warnings.push_back(
        config::make_ineffective_warning("rounds", "an array is averaged in one round"));
  }
  settings.devices = static_cast<int>(row_count);
  settings.rounds = 1;
  config::resolve_settings(settings);
  config::validate_single_host(settings);
  config::validate_channel_files(settings);
  runtime::validate_calibration(settings);
  warnings.append_range(config::find_ineffective_settings(settings, config::Command::aggregate));
  return warnings;
}

}  // namespace airsum::experiment
