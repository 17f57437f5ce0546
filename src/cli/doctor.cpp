#include <fmt/ranges.h>

#include <utility>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/measurement_testbed.hpp"
#include "cli/report.hpp"
#include "config/channel_files.hpp"
#include "config/radio_config.hpp"
#include "config/toml.hpp"
#include "core/error.hpp"
#include "core/stop.hpp"
#include "diagnostics/host_checks.hpp"
#include "diagnostics/testbed_checks.hpp"
#include "distributed/transport_config.hpp"
#include "experiment/experiment_config.hpp"
#include "experiment/task_loader.hpp"
#include "io/csv.hpp"
#include "records/file_names.hpp"
#include "records/run_directory.hpp"
#include "records/summary_file.hpp"

namespace airsum::cli {
namespace {

using diagnostics::Severity;

void measure_links(config::Settings settings, const diagnostics::TestbedCheckConfig& check_config,
                   const diagnostics::DiagnosticCallback& report_diagnostic) {
  prepare_measurement_settings(settings, "doctor", std::nullopt);
  MeasurementTestbed testbed(settings, false);
  calibration::LinkMonitor monitor(testbed.make_measurement_settings(), testbed.get_radios(),
                                   testbed.get_clock_aligner());
  std::vector<calibration::LinkReading> readings;
  try {
    testbed.run_measurement([&] { readings = monitor.measure_links(); });
  } catch (const RunError& error) {
    report_diagnostic({Severity::advice, "Link", error.what()});
  }
  diagnostics::check_links(check_config, readings, testbed.get_statuses(), report_diagnostic);
}

/// A radio on its own crystal is kilohertz off, which the rounds would take for interference.
void check_clock_sources(const config::Settings& settings,
                         const diagnostics::DiagnosticCallback& report_diagnostic) {
  if (settings.uses_free_clocks()) return;
  for (const std::vector<int>& node_ids : config::group_nodes_by_unit(settings)) {
    if (config::make_radio_unit_config(settings, node_ids).clock_source != "internal") continue;
    report_diagnostic(
        {Severity::advice, "Reference",
         fmt::format(
             R"({} has clock_source = "internal". Unless it drives the other radios' reference, set "external", or clock.source = "free")",
             hw::format_node_name(node_ids.front()))});
  }
}

bool has_usb_radio(const config::Settings& settings) {
  return settings.virtual_usrp.radio_model == hw::virtual_usrp::RadioModel::b210 ||
         std::ranges::any_of(
             config::group_nodes_by_unit(settings), [&](const std::vector<int>& node_ids) {
               return hw::get_device_argument(
                          config::make_radio_unit_config(settings, node_ids).args, "type") ==
                      "b200";
             });
}

void write_records(records::RunDirectory& run_directory, const config::Settings& settings,
                   const std::string& rows, bool has_passed, const std::string& message) {
  run_directory.append(records::kDiagnosticsFileName, "result,topic,message\n", rows);
  io::write_file(run_directory.get_path() / records::kSummaryFileName,
                 {records::format_measurement_summary(records::make_summary_config(settings),
                                                      has_passed, message)});
  try_write_report(run_directory.get_path());
}

std::string format_conclusion(const config::Settings& settings, bool is_one_host,
                              const std::vector<std::string>& failed_topics) {
  if (failed_topics.empty()) {
    return fmt::format("This {} can run the trial{}.", is_one_host ? "host" : "testbed",
                       settings.is_emulated() ? " in emulation" : "");
  }
  return fmt::format("{} diagnostic check{} failed: {}", failed_topics.size(),
                     failed_topics.size() == 1 ? "" : "s", fmt::join(failed_topics, ", "));
}

/// Checks the radio unit of `node_id`, or all nodes if that is unset.
void check_testbed(const config::Settings& settings, std::optional<int> node_id,
                   std::size_t value_count,
                   const diagnostics::DiagnosticCallback& report_diagnostic) {
  const diagnostics::TestbedCheckConfig check_config{.device_count = settings.devices,
                                                     .value_count = value_count,
                                                     .sample_rate = settings.channel.sample_rate,
                                                     .has_free_clocks = settings.uses_free_clocks(),
                                                     .lead_ms = settings.radio.lead_ms};
  try {
    if (node_id) {
      const auto testbed =
          runtime::Testbed::open_node(runtime::make_testbed_config(settings), *node_id);
      diagnostics::check_radios(check_config, testbed, report_diagnostic);
    } else {
      if (settings.uses_iq_samples()) measure_links(settings, check_config, report_diagnostic);
      experiment::ArrayAggregator aggregator(
          experiment::make_aggregator_config(settings, value_count), {});
      diagnostics::check_rounds(check_config, aggregator, report_diagnostic);
    }
  } catch (const RunError& error) {
    report_diagnostic({Severity::fault, "Testbed", error.what()});
  }
}

}  // namespace

void run_doctor_command(const CommonOptions& options, std::optional<int> node_id) {
  config::Settings settings = config::load_settings(options.config_path, options.overrides);
  settings.record_iq = false;
  config::resolve_settings(settings);
  // Analog rounds have the stricter hardware requirements.
  settings.uplink = config::Uplink::analog;
  if (node_id) {
    config::get_unit_nodes(settings, *node_id);
  } else {
    config::validate_single_host(settings);
  }

  config::validate_channel_files(settings);
  runtime::validate_calibration(settings);

  std::optional<records::RunDirectory> run_directory;
  if (!options.output_directory.empty())
    run_directory.emplace(
        records::RunDirectory::create(options.output_directory, "doctor", settings));
  std::string rows;
  std::vector<std::string> failed_topics;
  const auto report_diagnostic = [&](const diagnostics::Diagnostic& diagnostic) {
    constexpr std::array kSeverityLabels{"ok", "advice", "FAULT"};
    if (diagnostic.severity == Severity::fault) failed_topics.push_back(diagnostic.topic);
    const char* const label = kSeverityLabels.at(std::to_underlying(diagnostic.severity));
    print_output("{:<8}{:<14}{}\n", label, diagnostic.topic, diagnostic.message);
    rows +=
        fmt::format("{},{},{}\n", label, diagnostic.topic, io::quote_csv_cell(diagnostic.message));
  };
  const auto run_check = [&](const char* topic, const std::function<std::string()>& check) {
    try {
      report_diagnostic({Severity::ok, topic, check()});
    } catch (const InputError& error) {
      report_diagnostic({Severity::fault, topic, error.what()});
    }
  };

  std::size_t value_count = 1000;
  run_check("Task", [&] {
    value_count = experiment::load_task(settings, node_id)->size();
    return fmt::format("the data loads, and the model has {} values", value_count);
  });
  if (settings.uses_hardware_driver()) {
    run_check("Backhaul", [&]() -> std::string {
      if (settings.uses_in_band_downlink()) return "in-band";
      const distributed::TransportConfig transport_config =
          distributed::make_transport_config(settings, true, value_count);
      if (const auto warning = distributed::check_key_permissions(settings))
        throw InputError(warning->message);
      return fmt::format("{}, {}", transport_config.address,
                         transport_config.keys ? "with a key" : "local host only");
    });
    diagnostics::check_host(settings.radio.realtime, "/", report_diagnostic);
    diagnostics::check_uhd_files(has_usb_radio(settings), "/", report_diagnostic);
    check_clock_sources(settings, report_diagnostic);
  } else {
    report_diagnostic({Severity::ok, "Radio", "not used with these settings"});
  }
  catch_stop_signals();
  if (settings.uses_hardware_driver() || !node_id)
    check_testbed(settings, node_id, value_count, report_diagnostic);

  const std::string message = format_conclusion(settings, node_id.has_value(), failed_topics);
  if (run_directory) write_records(*run_directory, settings, rows, failed_topics.empty(), message);
  if (!failed_topics.empty()) throw RunError(message);
  print_output("\n{}\n", message);
}

}  // namespace airsum::cli
