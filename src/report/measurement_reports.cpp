// The reports of `airsum scan`, `monitor` and `doctor`.

#include <fmt/core.h>

#include "records/file_names.hpp"
#include "report/sections.hpp"

namespace airsum::report {
namespace {

void add_scan_plots(const ReportInput& input, Page& page) {
  const Axis frequency{"Frequency (MHz)"};
  Plot occupancy{"Occupancy", frequency, {"Time with a signal (%)"}, {{"Occupancy", Mark::line}}};
  Plot power{"Noise", frequency, {"Power (dBFS)"}, {{"Noise", Mark::line}, {"Mean", Mark::line}}};
  CsvRecord::read_file(input.path / records::kScanFileName, [&](const CsvRecord& row) {
    const double mhz = row["frequency_hz"] / 1e6;
    occupancy.series[0].points.push_back({mhz, 100 * row["duty_cycle"]});
    power.series[0].points.push_back({mhz, row["noise_dbfs"]});
    power.series[1].points.push_back({mhz, row["mean_dbfs"]});
  });
  page.add_plot(occupancy);
  page.add_plot(power);
}

void add_monitor_plot(const ReportInput& input, const char* column, const char* title,
                      const char* label, Page& page) {
  Plot plot{title, {"Time (s)"}, {label}, {}};
  const auto line_count = std::min<std::size_t>(input.config.device_count, kMaxLineCount);
  while (plot.series.size() < line_count)
    plot.series.push_back({fmt::format("Device {}", plot.series.size() + 1), Mark::line});
  CsvRecord::read_file(input.path / records::kMonitorFileName, [&](const CsvRecord& row) {
    const std::size_t index = row.get_positive_integer("device") - 1;
    if (index < line_count) plot.series[index].points.push_back({row["time_s"], row[column]});
  });
  page.add_plot(plot);
}

}  // namespace

bool is_measurement_directory(const std::filesystem::path& directory) {
  return exists(directory / records::kScanFileName) ||
         exists(directory / records::kMonitorFileName) ||
         exists(directory / records::kDiagnosticsFileName);
}

void add_measurement_report(const ReportInput& input, Page& page) {
  page.sentences.push_back(input.summary.value("message", "The measurement has not ended."));
  add_scan_plots(input, page);
  add_monitor_plot(input, "snr_db", "Each device's channel", "SNR at peak power (dB)", page);
  add_monitor_plot(input, "round_trip_ns", "Delay", "Round trip (ns)", page);
  add_monitor_plot(input, "carrier_hz", "Carrier offset", "Offset from the server (Hz)", page);
  add_monitor_plot(input, "doppler_hz", "Doppler", "Doppler spread (Hz)", page);
  add_monitor_plot(input, "headroom_db", "Headroom", "Headroom of the ADC (dB)", page);
  ReportTable checks{"Checks", {{"Result", "Topic", "Message"}}};
  CsvRecord::read_file(input.path / records::kDiagnosticsFileName, [&](const CsvRecord& row) {
    TableRow& cells = checks.rows.emplace_back();
    for (const char* column : {"result", "topic", "message"})
      cells.emplace_back(row.get_text(column));
  });
  if (checks.rows.size() > 1) page.leading_tables.push_back(checks);
}

}  // namespace airsum::report
