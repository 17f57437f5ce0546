#include "cli/measurement_testbed.hpp"

#include <fmt/core.h>

#include "config/radio_config.hpp"
#include "config/ris_resolution.hpp"
#include "core/threading/parallel.hpp"
#include "core/threading/thread_priority.hpp"

namespace airsum::cli {

void prepare_measurement_settings(config::Settings& settings, const char* command,
                                  std::optional<int> node_id) {
  if (!settings.uses_iq_samples()) {
    throw InputError(fmt::format(
        R"(`airsum {}` requires link = "loopback", "uhd" or "soapy", and a power.scheme other than "ideal")",
        command));
  }
  settings.ris = {};
  config::resolve_ris_settings(settings);
  if (!node_id) return config::validate_single_host(settings);
  if (!settings.uses_hardware_driver())
    throw InputError(R"(--id requires link = "uhd" or "soapy")");
}

std::string serve_device_radio(const config::Settings& settings, int node_id) {
  config::get_unit_nodes(settings, node_id);
  const distributed::RemoteRadioConfig config =
      distributed::make_remote_radio_config(settings, false);
  catch_stop_signals();
  const auto testbed = runtime::Testbed::open_node(runtime::make_testbed_config(settings), node_id);
  const ScopedThreadPriority priority(settings.radio.realtime, ThreadPriority::processing);
  return distributed::serve_radios(config, testbed.get_radios(), testbed.get_radio_statuses());
}

MeasurementTestbed::MeasurementTestbed(const config::Settings& settings, bool is_distributed)
    : testbed_(is_distributed
                   ? runtime::Testbed::open_node(runtime::make_testbed_config(settings), 0)
                   : runtime::Testbed::open_all_nodes(runtime::make_testbed_config(settings))),
      thread_count_(settings.uses_hardware_driver() ? 1 : settings.threads),
      radios_(std::from_range, testbed_.get_radios()),
      statuses_(testbed_.get_radio_statuses()) {
  testbed_.redraw_fading(1);
  if (!is_distributed) return;
  const distributed::RemoteRadios& remote =
      remote_radios_.emplace(distributed::make_remote_radio_config(settings, true),
                             *radios_.front(), statuses_.front().frequency_hz);
  radios_.append_range(remote.get_radios());
  statuses_.append_range(remote.get_statuses());
}

calibration::TestbedFingerprint MeasurementTestbed::get_fingerprint() const {
  calibration::TestbedFingerprint fingerprint = testbed_.get_fingerprint();
  for (const hw::RadioStatus& status : statuses_) runtime::add_to_fingerprint(status, fingerprint);
  return fingerprint;
}

protocol::ProtocolSettings MeasurementTestbed::make_trial_settings(std::size_t value_count) const {
  protocol::ProtocolSettings settings = testbed_.make_protocol_settings(value_count);
  for (const hw::RadioStatus& status : statuses_) {
    if (settings.is_lead_adaptive)
      settings.lead_ticks =
          std::max(settings.lead_ticks, status.min_lead_ticks + settings.pad_ticks);
  }
  return settings;
}

protocol::ProtocolSettings MeasurementTestbed::make_measurement_settings() const {
  constexpr double kRemoteCallMs = 3;
  protocol::ProtocolSettings settings = make_trial_settings(1);
  if (remote_radios_) settings.lead_ticks += ms_to_ticks(kRemoteCallMs, settings.sample_rate);
  return settings;
}

void MeasurementTestbed::run_measurement(const std::function<void()>& measure) const {
  run_with_threads(thread_count_, [&] {
    const ScopedThreadPriority priority(make_trial_settings(1).is_realtime,
                                        ThreadPriority::processing);
    measure();
  });
}

void MeasurementTestbed::set_result(std::string result) {
  if (remote_radios_) remote_radios_->set_result(std::move(result));
}

}  // namespace airsum::cli
