// The plots of snapshot.json, and the node status table.

#include "records/snapshot.hpp"

#include <fmt/format.h>

#include "records/file_names.hpp"
#include "report/sections.hpp"

namespace airsum::report {
namespace {

using io::Json;

/// Returns points at x = `first` + n * `step`. A null value gives y = NaN.
std::vector<DataPoint> make_uniform_points(const Json& values, double first, double step) {
  std::vector<DataPoint> points;
  for (const Json& value : values) {
    points.push_back({first + step * static_cast<double>(points.size()),
                      value.is_null() ? kMissingValue : value.get<double>()});
  }
  return points;
}

Plot make_scatter_plot(const Json& snapshot, const std::string& note) {
  Series values{"Entries", Mark::dots, make_uniform_points(snapshot.at("received"), 0, 0)};
  const std::vector sent = make_uniform_points(snapshot.at("sent"), 0, 0);
  for (std::size_t i = 0; i < values.points.size(); ++i)
    values.points[i].x = i < sent.size() ? sent[i].y : kMissingValue;
  Series exact{"No error", Mark::reference};
  if (!sent.empty()) {
    const auto [min_point, max_point] = std::ranges::minmax(sent, {}, &DataPoint::y);
    exact.points = {{min_point.y, min_point.y}, {max_point.y, max_point.y}};
  }
  return {"Sent against received",
          {"Entry of the true mean"},
          {"Entry as received"},
          {values, exact},
          note};
}

Plot make_timer_plot(const Json& timer, const std::string& note) {
  return {"The timer's slots",
          {"Cap: maximum receive gain of a gradient (dB)"},
          {"Devices detected"},
          {{"Devices", Mark::bars,
            make_uniform_points(timer.at("devices"), get_json_number(timer, "first_db"),
                                get_json_number(timer, "step_db"))}},
          note +
              " The earliest occupied slot sets the receive level; the last slot also counts all "
              "higher caps."};
}

Plot make_ris_pattern_plot(const std::vector<int>& pattern, int bits, const std::string& note) {
  const auto width = static_cast<int>(std::ceil(std::sqrt(pattern.size())));
  std::map<int, std::vector<DataPoint>> states;
  for (int n = 0; const int state : pattern) {
    const auto [row, column] = std::div(n++, width);
    states[state].push_back({column + 1.0, row + 1.0});
  }
  Plot plot{"The RIS's pattern",
            {"Column", Scale::integer},
            {"Row", Scale::integer},
            {},
            note + " Elements are in index order, reshaped into a square."};
  for (const auto& [state, points] : states) {
    plot.series.push_back({std::cmp_equal(state, kOffState)
                               ? "Off"
                               : fmt::format("{:g}°", 360.0 * state / (1 << bits)),
                           Mark::cells, points});
  }
  return plot;
}

/// Returns the cells "State", "SNR" and "Phase" of a node.
TableRow describe_node_state(int node_id, const Json& senders) {
  const auto format_cell = [](double value) {
    return std::isfinite(value) ? fmt::format("{:.1f}", value) : "";
  };
  if (node_id == 0) return {senders.empty() ? "no model update" : "updated the model", "", ""};
  for (const Json& sender : senders) {
    if (sender.at("device") != node_id) continue;
    return {"aggregated", format_cell(get_json_number(sender, "snr_db")),
            format_cell(get_json_number(sender, "phase_deg"))};
  }
  return {"not aggregated", "", ""};
}

/// Returns the cells "Failures" and "Latest failure" of a node.
TableRow describe_node_failures(int node_id, const RunStatistics& statistics) {
  std::int64_t failure_count = 0;
  int latest_round = 0;
  std::string latest_failure;
  for (const auto& [description, entry] : statistics.failures) {
    if (!entry.failure || entry.failure->node_id != node_id) continue;
    failure_count += entry.count;
    if (entry.last_round < latest_round) continue;
    latest_round = entry.last_round;
    latest_failure = fmt::format("Round {}: {}", latest_round,
                                 protocol::get_failure_info(entry.failure->cause).message);
  }
  return {std::to_string(failure_count), latest_failure};
}

ReportTable make_node_status_table(const ReportInput& input, const RunStatistics& statistics,
                                   const Json& snapshot) {
  ReportTable table{fmt::format("Nodes in round {}", get_json_number(snapshot, "round")),
                    {{"Node", "State", "SNR, dB", "Phase, degrees", "Failures", "Latest failure"}}};
  for (int node_id = 0; node_id <= std::min(input.config.device_count, phy::kMaxDevices);
       ++node_id) {
    TableRow& row = table.rows.emplace_back(TableRow{hw::format_node_name(node_id)});
    row.append_range(describe_node_state(node_id, snapshot.at("senders")));
    row.append_range(describe_node_failures(node_id, statistics));
  }
  return table;
}

}  // namespace

void add_snapshot_plots(const ReportInput& input, const RunStatistics& statistics, Page& page) {
  const Json snapshot =
      read_json_object(input.path / records::kSnapshotFileName, records::Snapshot::kFormat);
  if (snapshot.empty()) return;
  const std::string note =
      fmt::format("The latest data up to round {} of trial 1.", get_json_number(snapshot, "round"));
  page.add_plot(make_scatter_plot(snapshot, note));
  if (snapshot.contains("timer")) page.add_plot(make_timer_plot(snapshot["timer"], note));
  const double sample_rate_mhz = input.config.sample_rate / 1e6;
  const Json& spectrum = snapshot.at("spectrum_dbfs");
  const auto bin_count = static_cast<double>(std::max(spectrum.size(), 1UZ));
  page.add_plot(
      {"The spectrum at the server",
       {"Offset from the carrier (MHz)"},
       {"Power in a subcarrier (dBFS)"},
       {{"Power", Mark::line,
         make_uniform_points(spectrum, -sample_rate_mhz / 2, sample_rate_mhz / bin_count)}},
       note});
  page.add_plot(make_ris_pattern_plot(snapshot.at("pattern"), input.config.ris_phase_bits, note));
  if (!input.config.uses_iq_samples) return;
  // While the run is in progress, the node status goes above the plots.
  (input.summary.empty() ? page.leading_tables : page.trailing_tables)
      .push_back(make_node_status_table(input, statistics, snapshot));
}

}  // namespace airsum::report
