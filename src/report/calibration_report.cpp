// The report of a calibration.

#include <fmt/format.h>

#include "calibration/calibrate.hpp"
#include "records/file_names.hpp"
#include "report/format.hpp"
#include "report/report.hpp"
#include "report/sections.hpp"

namespace airsum::report {
namespace {

using namespace calibration;

std::string format_estimate(const ScalarEstimate& estimate, int digits) {
  const double step = std::pow(10, -digits);
  return fmt::format("{:.{}f} +-{:.{}f}", estimate.value, digits,
                     std::max(estimate.uncertainty, step), digits);
}

/// Formats the level in dBc before and after correction.
std::string format_estimate(const ComplexEstimate& impairment, double carrier) {
  return fmt::format("{:.0f} to {:.0f}", amplitude_to_db(std::abs(impairment.value) / carrier),
                     amplitude_to_db(impairment.uncertainty / carrier));
}

TableRow make_link_row(int node_id, const LinkCalibration& link) {
  const auto find_phase_drift_deg = [&](double lead_ms) {
    return std::ranges::min(
               link.stability, {},
               [&](const ChannelStability& entry) { return std::abs(entry.lead_ms - lead_ms); })
        .phase_deg;
  };
  return {hw::format_node_name(node_id),
          format_estimate(link.snr_db, 1),
          fmt::format("{:.1f}", link.effective_snr_db),
          link.delay_ns ? format_estimate(*link.delay_ns, 1) : "free",
          format_estimate(link.round_trip_ns, 0),
          format_estimate(link.carrier_hz, 1),
          format_estimate(link.clock_ppm, 3),
          fmt::format("{:.1f}", link.doppler_hz),
          format_estimate(find_phase_drift_deg(1), 1),
          format_estimate(find_phase_drift_deg(10), 1),
          link.ratio
              ? format_estimate({power_to_db(phy::compute_mean_power(link.ratio->to_spectrum())),
                                 amplitude_to_db(1 + link.ratio->uncertainty)},
                                2)
              : "free"};
}

DataPoint make_estimate_point(double x, const ScalarEstimate& estimate) {
  return {x, estimate.value, estimate.value - estimate.uncertainty,
          estimate.value + estimate.uncertainty};
}

void add_link_plots(const Calibration& measurements, const ReportConfig& report_config,
                    Page& page) {
  const phy::Numerology& numerology = report_config.numerology;
  const Axis devices{"Device", Scale::integer};
  const Axis offset{"Offset from the carrier (MHz)"};
  const char* error_bar_note = "Error bars are one standard deviation.";
  Plot snr{"Each device's channel",
           devices,
           {"SNR at peak power (dB)"},
           {{"SNR", Mark::dots}},
           error_bar_note};
  Plot carrier{"Carrier offset",
               devices,
               {"Offset from the server (Hz)"},
               {{"Offset", Mark::dots}},
               error_bar_note};
  Plot stability{"Phase against lead time",
                 {"Lead time (ms)", Scale::log},
                 {"RMS change of phase (degrees)"},
                 {},
                 measurements.nodes.size() > kMaxLineCount + 1
                     ? fmt::format("The first {} devices.", kMaxLineCount)
                     : ""};
  Plot gain{"Uplink over downlink: gain", offset, {"Gain (dB)"}, {}, stability.note};
  Plot phase{
      "Uplink over downlink: phase", offset, {"Phase, unwrapped (degrees)"}, {}, stability.note};
  for (int node_id = 1; node_id < std::ssize(measurements.nodes); ++node_id) {
    const LinkCalibration link = measurements.nodes[node_id].link.value_or(LinkCalibration());
    snr.series[0].points.push_back(make_estimate_point(node_id, link.snr_db));
    carrier.series[0].points.push_back(make_estimate_point(node_id, link.carrier_hz));
    if (std::cmp_greater(node_id, kMaxLineCount)) continue;
    for (Plot* plot : {&stability, &gain, &phase}) {
      plot->series.push_back({fmt::format("Device {}", node_id), Mark::line});
    }
    for (const ChannelStability& point : link.stability) {
      stability.series.back().points.push_back(make_estimate_point(point.lead_ms, point.phase_deg));
    }
    double degrees = 0;
    for (int i = 0; link.ratio && i < numerology.get_active_subcarrier_count(); ++i) {
      const double mhz = numerology.get_subcarrier_offset(i) * report_config.sample_rate /
                         numerology.get_fft_size() / 1e6;
      const Sample value = link.ratio->values.at(i);
      degrees += std::remainder(radians_to_degrees(std::arg(value)) - degrees, 360);
      gain.series.back().points.push_back({mhz, power_to_db(std::norm(value))});
      phase.series.back().points.push_back({mhz, degrees});
    }
  }
  for (const Plot& plot : {snr, carrier, stability, gain, phase}) page.add_plot(plot);
}

void add_iq_impairment_plot(const Calibration& measurements, const char* title,
                            ComplexEstimate IqImpairments::* member, double carrier, Page& page) {
  Plot plot{title, {"Node; 0 is the server", Scale::integer}, {"Level (dBc)"}, {}};
  for (const auto& [chain, direction] :
       {std::pair(&NodeCalibration::tx, "Transmit"), {&NodeCalibration::rx, "Receive"}}) {
    Series before{direction, Mark::dots};
    Series after{std::string(direction) + ", corrected", Mark::dots};
    for (int node_id = 0; const NodeCalibration& node : measurements.nodes) {
      const ComplexEstimate& impairment = node.*chain.*member;
      before.points.push_back(
          {1.0 * node_id, amplitude_to_db(std::abs(impairment.value) / carrier)});
      after.points.push_back({1.0 * node_id++, amplitude_to_db(impairment.uncertainty / carrier)});
    }
    plot.series.insert(plot.series.end(), {before, after});
  }
  page.add_plot(plot);
}

}  // namespace

std::vector<ReportTable> make_calibration_tables(const Calibration& measurements) {
  const double carrier = std::sqrt(phy::kPeakPower);
  std::vector<TableRow> nodes{{"", "RX gain", "Noise", "RX image", "RX DC", "TX image",
                               "TX leakage", "Compression", "TX gain"},
                              {"", "dB", "dBFS", "dBc", "dBc", "dBc", "dBc", "dB", "change, dB"}};
  std::vector<TableRow> links{
      {"", "SNR", "Effective SNR", "Delay", "Round trip", "Carrier", "Sampling", "Doppler",
       "Phase, 1 ms", "Phase, 10 ms", "Ratio"},
      {"", "dB", "dB", "ns", "ns", "Hz", "ppm", "Hz", "degrees", "degrees", "dB"}};
  for (int node_id = 0; const NodeCalibration& node : measurements.nodes) {
    nodes.push_back({hw::format_node_name(node_id), fmt::format("{:g}", node.rx_gain_db),
                     format_estimate(node.noise_dbfs, 1), format_estimate(node.rx.image, 1.0),
                     format_estimate(node.rx.offset, carrier), format_estimate(node.tx.image, 1.0),
                     format_estimate(node.tx.offset, carrier),
                     format_estimate(node.compression_db, 2),
                     format_estimate(node.tx_gain_change_db, 1)});
    if (node.link) links.push_back(make_link_row(node_id, *node.link));
    ++node_id;
  }
  return {{"Nodes", nodes}, {"Links to the server", links}};
}

void add_calibration_report(const ReportInput& input, Page& page) {
  const Calibration measurements = read_calibration(input.path / records::kCalibrationFileName, {});
  const auto get_percentage = [&](const char* key) {
    return 100 * get_json_number(input.summary, key);
  };
  page.sentences = {
      fmt::format("The testbed has {}. The calibration took {} of air time.",
                  describe_link(input.config.link), format_si(measurements.air_time_s, "s")),
      fmt::format(
          "On these channels a trial should reach an error of {:.1f} dB. Noise contributes {:.0f}% "
          "of it, phase or channel drift {:.0f}%, and amplifier compression {:.0f}%.",
          get_json_number(input.summary, "nmse_db"), get_percentage("noise_share"),
          get_percentage("phase_share"), get_percentage("amplifier_share"))};
  for (int node_id = 0; const TableRow warnings : input.summary.at("complaints")) {
    const std::string name = hw::format_node_name(node_id++);
    if (warnings.empty()) continue;
    page.sentences.push_back(fmt::format("Check {}: {}.", name, fmt::join(warnings, "; ")));
  }
  if (page.sentences.size() == 2) page.sentences.emplace_back("No node has a warning.");
  if (input.summary.contains("message"))
    page.sentences.insert(page.sentences.begin(),
                          input.summary.at("message").get<std::string>() + ".");
  add_link_plots(measurements, input.config, page);
  add_iq_impairment_plot(measurements, "The mixers' images", &IqImpairments::image, 1, page);
  add_iq_impairment_plot(measurements, "Leakage and DC", &IqImpairments::offset,
                         std::sqrt(phy::kPeakPower), page);
  page.trailing_tables = make_calibration_tables(measurements);
}

}  // namespace airsum::report
