// The plots of devices-sampled.csv.

#include <fmt/format.h>

#include "records/file_names.hpp"
#include "report/bins.hpp"
#include "report/sections.hpp"

namespace airsum::report {
namespace {

/// The values of one metric, per device.
class DeviceMetric {
 public:
  void add_value(DeviceId device_id, int round, double value) {
    if (!std::isfinite(value)) return;
    buffers_[device_id].add(value);
    if (device_id.get_index() < kMaxLineCount)
      time_series_[device_id].push_back({1.0 * round, value});
  }

  void add_distribution_plot(const char* title, const char* label, Page& page) const {
    Series series{label, Mark::dots};
    for (const auto& [device_id, buffer] : buffers_)
      series.points.push_back(buffer.make_data_point(device_id.get_number()));
    page.add_plot(
        {title,
         {"Device", Scale::integer},
         {label},
         {series},
         "Trial 1: the median over the rounds. Error bars span the 10th to 90th percentile."});
  }

  void add_time_series_plot(const char* title, const char* label, Mark mark, Page& page) const {
    Plot plot{title, {"Round", Scale::integer}, {label}, {}};
    for (const auto& [device_id, points] : time_series_) {
      if (points.size() > 1)
        plot.series.push_back({"Device " + std::to_string(device_id.get_number()), mark, points});
    }
    if (buffers_.size() > kMaxLineCount)
      plot.note = fmt::format("The first {} devices.", kMaxLineCount);
    page.add_plot(plot);
  }

 private:
  std::map<DeviceId, DecimatingBuffer> buffers_;
  std::map<DeviceId, std::vector<DataPoint>> time_series_;
};

}  // namespace

void add_device_plots(const ReportInput& input, RunStatistics& statistics, Page& page) {
  DeviceMetric snr;
  DeviceMetric power;
  DeviceMetric phase;
  std::map<int, std::pair<double, double>> extremes_by_round;
  CsvRecord::read_file(input.path / records::kSampledDevicesFileName, [&](const CsvRecord& row) {
    const DeviceId device_id(row.get_positive_integer("device"));
    const int round = row.get_positive_integer("round");
    snr.add_value(device_id, round, row.get_device_value("snr_db"));
    power.add_value(device_id, round, power_to_db(1000 * row.get_device_value("transmit_w")));
    phase.add_value(device_id, round, row.get_device_value("phase_deg"));
    auto& [snr_db, phase_deg] =
        extremes_by_round.try_emplace(round, kMissingValue, kMissingValue).first->second;
    snr_db = std::fmin(snr_db, row.get_device_value("snr_db"));
    phase_deg = std::fmax(phase_deg, std::abs(row.get_device_value("phase_deg")));
  });
  DecimatingBuffer min_snr_db;
  DecimatingBuffer max_phase_deg;
  for (const auto& [round, extremes] : extremes_by_round) {
    min_snr_db.add(extremes.first);
    max_phase_deg.add(extremes.second);
  }
  statistics.min_snr_db = min_snr_db.compute_median();
  statistics.max_phase_error_deg = max_phase_deg.compute_median();

  snr.add_distribution_plot("Each device's channel", "SNR at peak power (dB)", page);
  power.add_distribution_plot("Each device's power", "Transmit power (dBm)", page);
  phase.add_distribution_plot("Each device's residual phase", "Phase at the server (degrees)",
                              page);
  // Fading that is independent between rounds has no meaningful time series.
  if (!input.config.is_fading_time_correlated) return;
  snr.add_time_series_plot("Channels over time", "SNR at peak power (dB)", Mark::line, page);
  phase.add_time_series_plot("Residual phases over time", "Phase at the server (degrees)",
                             Mark::dots, page);
}

}  // namespace airsum::report
