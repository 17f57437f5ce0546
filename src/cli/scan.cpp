#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/report.hpp"
#include "config/radio_config.hpp"
#include "config/toml.hpp"
#include "diagnostics/spectrum_scan.hpp"
#include "io/csv.hpp"
#include "records/file_names.hpp"
#include "records/run_directory.hpp"
#include "records/summary_file.hpp"
#include "runtime/testbed.hpp"

namespace airsum::cli {
namespace {

using diagnostics::ChannelOccupancy;

/// Steps by whole multiples of a round unit, so that adjacent channels overlap and the recommended
/// frequency is easy to type.
std::vector<double> list_frequencies(const ScanOptions& options, double sample_rate) {
  constexpr double kMaxStepCount = 10'000;
  const double unit_hz = std::pow(10, std::floor(std::log10(sample_rate / 2)));
  const double step_hz =
      options.step_hz.value_or(std::floor(0.8 * sample_rate / unit_hz) * unit_hz);
  const double step_count = std::floor((options.stop_hz - options.start_hz) / step_hz + 1e-6);
  if (!(step_count >= 0 && step_count < kMaxStepCount)) {
    throw InputError(fmt::format(
        "--start {:.10g}, --stop {:.10g} and a step of {:.10g} Hz must give 1 to {} frequencies",
        options.start_hz, options.stop_hz, step_hz, kMaxStepCount));
  }
  std::vector<double> frequencies_hz(static_cast<std::size_t>(step_count) + 1);
  for (int index = 0; double& hz : frequencies_hz) hz = options.start_hz + index++ * step_hz;
  return frequencies_hz;
}

}  // namespace

void run_scan_command(const CommonOptions& options, const ScanOptions& scan_options) {
  // The samples in transit, and the synthesiser's settling.
  constexpr double kRetuneMs = 15;
  config::Settings settings = config::load_settings(options.config_path, options.overrides);
  settings.link = config::LinkKind::radio;
  settings.is_ideal_scheme = false;
  settings.radio.is_receive_only = true;
  settings.ris = {};
  config::resolve_settings(settings);
  config::get_unit_nodes(settings, scan_options.node_id.value_or(0));
  const double sample_rate = settings.channel.sample_rate;
  const std::vector frequencies_hz = list_frequencies(scan_options, sample_rate);
  runtime::TestbedConfig config = runtime::make_testbed_config(settings);
  config.session.frequency_hz = frequencies_hz.front();

  auto run_directory = records::RunDirectory::create(options.output_directory, "scan", settings);
  catch_stop_signals();
  runtime::Testbed testbed = runtime::Testbed::open_receiver(config, scan_options.node_id);
  hw::Radio& radio = *testbed.get_radios().front();
  std::vector<ChannelOccupancy> channels;
  print_output("{:>12}{:>14}{:>14}{:>14}\n", "MHz", "Occupied, %", "Noise, dBFS", "Mean, dBFS");
  for (const double frequency_hz : frequencies_hz) {
    if (is_stop_requested()) throw Interrupted();
    testbed.retune_receiver(frequency_hz);
    radio.wait_until(radio.get_time_ticks() + ms_to_ticks(kRetuneMs, sample_rate));
    ChannelOccupancy& channel = channels.emplace_back(diagnostics::measure_occupancy(
        radio, ms_to_ticks(1e3 * scan_options.dwell_s, sample_rate)));
    channel.frequency_hz = frequency_hz;
    print_output("{:12.3f}{:14.1f}{:14.1f}{:14.1f}\n", frequency_hz / 1e6, 100 * channel.duty_cycle,
                 channel.noise_dbfs, channel.mean_dbfs);
    std::string row = fmt::format("{:.0f}", frequency_hz);
    io::append_csv_cells(row, {channel.duty_cycle, channel.noise_dbfs, channel.mean_dbfs});
    run_directory.append(records::kScanFileName, "frequency_hz,duty_cycle,noise_dbfs,mean_dbfs\n",
                         row + "\n");
  }

  const ChannelOccupancy& best = diagnostics::select_quietest_channel(channels);
  const std::string message = fmt::format(
      "The quietest channel is radio.frequency_hz = {:.0f}: it is occupied for {:.1f}% of the "
      "time, "
      "and its noise is {:.1f} dBFS at a receive gain of {:g} dB.",
      best.frequency_hz, 100 * best.duty_cycle, best.noise_dbfs, radio.get_rx_gain_db());
  io::write_file(
      run_directory.get_path() / records::kSummaryFileName,
      {records::format_measurement_summary(records::make_summary_config(settings), true, message,
                                           {{"frequency_hz", best.frequency_hz}})});
  try_write_report(run_directory.get_path());
  print_output("\n{}\nThe plots are in {}\n", message,
               (run_directory.get_path() / records::kReportFileName).string());
}

}  // namespace airsum::cli
