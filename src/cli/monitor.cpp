#include <fmt/core.h>

#include "calibration/link_monitor.hpp"
#include "cli/command.hpp"
#include "cli/measurement_testbed.hpp"
#include "cli/report.hpp"
#include "cli/table.hpp"
#include "config/radio_config.hpp"
#include "io/csv.hpp"
#include "records/file_names.hpp"
#include "records/run_directory.hpp"
#include "records/summary_file.hpp"

namespace airsum::cli {
namespace {

using calibration::LinkReading;

void print_readings(double time_s, std::span<const LinkReading> readings) {
  std::vector<TableRow> rows{{fmt::format("{:.1f} s", time_s), "SNR", "Effective SNR", "Round trip",
                              "Carrier", "Doppler", "Headroom"},
                             {"", "dB", "dB", "ns", "Hz", "Hz", "dB"}};
  for (const auto& [device_id, link, headroom_db] : readings) {
    TableRow& row = rows.emplace_back(TableRow{hw::format_node_name(device_id.get_number())});
    if (!link) {
      row.emplace_back("no signal");
      continue;
    }
    for (const double value :
         {link->snr_db.value, link->effective_snr_db, link->round_trip_ns.value,
          link->carrier_hz.value, link->doppler_hz, headroom_db}) {
      row.push_back(fmt::format("{:.1f}", value));
    }
  }
  print_table(rows);
}

void record_readings(double time_s, std::span<const LinkReading> readings,
                     records::RunDirectory& run_directory) {
  std::string rows;
  for (const auto& [device_id, link, headroom_db] : readings) {
    rows += fmt::format("{:.3f},{}", time_s, device_id.get_number());
    if (link) {
      io::append_csv_cells(rows,
                           {link->snr_db.value, link->effective_snr_db, link->round_trip_ns.value,
                            link->carrier_hz.value, link->doppler_hz, headroom_db});
    }
    rows += link ? "\n" : ",,,,,,\n";
  }
  run_directory.append(
      records::kMonitorFileName,
      "time_s,device,snr_db,effective_snr_db,round_trip_ns,carrier_hz,doppler_hz,headroom_db\n",
      rows);
}

/// Returns the time on `radio` since this call.
std::function<double()> start_radio_timer(hw::Radio& radio, double sample_rate) {
  return [&radio, sample_rate, start = radio.get_time_ticks()] {
    return static_cast<double>(radio.get_time_ticks() - start) / sample_rate;
  };
}

void run_steady_signal(const config::Settings& settings, int node_id, double duration_s) {
  if (node_id > settings.devices)
    throw InputError(fmt::format("there is no device {}: devices = {}", node_id, settings.devices));
  const std::vector units = config::group_nodes_by_unit(settings);
  const int first_node_id = std::ranges::find_if(units, [&](const std::vector<int>& node_ids) {
                              return std::ranges::contains(node_ids, node_id);
                            })->front();
  runtime::TestbedConfig config = runtime::make_testbed_config(settings);
  config.session.has_common_pps = false;
  catch_stop_signals();
  const auto testbed = runtime::Testbed::open_node(config, first_node_id);
  hw::Radio& radio = *testbed.get_radios()[node_id - first_node_id];
  const hw::RadioStatus status = testbed.get_radio_statuses()[node_id - first_node_id];
  print_message(
      "{} transmits at peak power, at {:.0f} Hz with a gain of {:g} dB; Ctrl-C stops it\n",
      hw::format_node_name(node_id), status.frequency_hz, status.tx_gain_db);
  const auto get_time_s = start_radio_timer(radio, status.sample_rate);
  calibration::transmit_steady_signal(testbed.make_protocol_settings(1), radio, node_id, [&] {
    return is_stop_requested() || get_time_s() >= duration_s;
  });
}

}  // namespace

void run_monitor_command(const CommonOptions& options, const MonitorOptions& monitor_options) {
  config::Settings settings =
      config::load_resolved_settings(options.config_path, options.overrides);
  const auto& [node_id, duration_s, is_steady] = monitor_options;
  prepare_measurement_settings(settings, "monitor", is_steady ? node_id.value_or(0) : node_id);
  runtime::validate_calibration(settings);
  if (is_steady) return run_steady_signal(settings, node_id.value_or(0), duration_s);
  if (node_id > 0) {
    serve_device_radio(settings, node_id.value_or(0));
    return;
  }

  auto run_directory = records::RunDirectory::create(options.output_directory, "monitor", settings);
  catch_stop_signals();
  MeasurementTestbed testbed(settings, node_id.has_value());
  calibration::LinkMonitor monitor(testbed.make_measurement_settings(), testbed.get_radios(),
                                   testbed.get_clock_aligner());
  const auto get_time_s =
      start_radio_timer(*testbed.get_radios().front(), settings.channel.sample_rate);
  double time_s = 0;
  try {
    do {
      std::vector<LinkReading> readings;
      testbed.run_measurement([&] { readings = monitor.measure_links(); });
      time_s = get_time_s();
      print_readings(time_s, readings);
      record_readings(time_s, readings, run_directory);
    } while (time_s < duration_s && !is_stop_requested());
  } catch (const RunError&) {
    if (!is_stop_requested()) throw;
  }
  io::write_file(run_directory.get_path() / records::kSummaryFileName,
                 {records::format_measurement_summary(
                     records::make_summary_config(settings), true,
                     fmt::format("The links were monitored for {:.1f} s.", time_s))});
  try_write_report(run_directory.get_path());
  print_output("The records are in {}\n", run_directory.get_path().string());
}

}  // namespace airsum::cli
