// The overview at the top of a run's report.

#include <fmt/format.h>

#include "report/format.hpp"
#include "report/sections.hpp"

namespace airsum::report {
namespace {

std::string describe_status(const ReportInput& input, const RunStatistics& statistics) {
  const ReportConfig& report_config = input.config;
  const std::string scope = fmt::format(
      "{} round{}{} with {}", statistics.round_count, statistics.round_count == 1 ? "" : "s",
      report_config.trial_count > 1 ? fmt::format(" in {} trials", report_config.trial_count) : "",
      describe_link(report_config.link, statistics.participation.min_sender_count,
                    statistics.participation.max_sender_count));
  if (input.summary.empty())
    return fmt::format("The run has not ended. It has executed {}.", scope);
  const std::string status = input.summary.at("status");
  const std::string reason = input.summary.at("reason");
  if (status != "finished")
    return fmt::format("The run did not finish: {}. It executed {}.", reason, scope);
  if (reason.empty()) return fmt::format("The run finished {}.", scope);
  return fmt::format("The run finished {}, but {} trials diverged and {} failed: {}.", scope,
                     get_json_number(input.summary, "trials_diverged"),
                     get_json_number(input.summary, "trials_failed"), reason);
}

std::string describe_score(const ReportInput& input, const RunStatistics& statistics) {
  const bool is_accuracy = input.config.is_accuracy;
  double score = is_accuracy ? 100 * get_json_number(input.summary, "accuracy")
                             : get_json_number(input.summary, "gap");
  if (std::isnan(score)) score = statistics.last_score;
  if (std::isnan(score)) return "";
  std::string text = is_accuracy ? fmt::format("The final test accuracy was {:.2f}%", score)
                                 : fmt::format("The final optimality gap was {:.2e}", score);
  const double energy_j = get_json_number(input.summary, "energy_j") +
                          std::fmax(get_json_number(input.summary, "signalling_j"), 0);
  if (energy_j > 0) {
    text += fmt::format(", for {} and {} of air time per trial", format_si(energy_j, "J"),
                        format_si(get_json_number(input.summary, "air_time_s"), "s"));
  }
  return text + ".";
}

std::string describe_error_source(const ReportConfig& report_config,
                                  const RunStatistics& statistics) {
  const double excess_db = statistics.nmse_db - statistics.noise_limit_db;
  const double fade_db = report_config.min_mean_snr_db - statistics.min_snr_db;
  if (report_config.is_digital_uplink) return "This is quantisation error.";
  if (!report_config.is_cda_scheme && excess_db > 3)
    return "The power scheme may trade NMSE for energy; compare it with cda-f.";
  if (excess_db <= 3) return "Receiver noise limited it, so more transmit power would lower it.";
  if (fade_db >= excess_db / 2) {
    return fmt::format(
        "Weak channels limited it: in the median round the weakest device was {:.1f} dB "
        "below the lowest mean SNR, and that device determines the common receive level.",
        fade_db);
  }
  std::string text = std::isnan(excess_db)
                         ? ""
                         : "Noise and fading do not explain it; check the phase errors, the RF "
                           "front ends and the payload length. ";
  if (!std::isnan(statistics.max_phase_error_deg)) {
    text += fmt::format("In the median round the largest phase error was {:.1f} degrees.",
                        statistics.max_phase_error_deg);
  }
  return text;
}

std::string describe_nmse(const ReportInput& input, const RunStatistics& statistics) {
  if (std::isnan(statistics.nmse_db) && !std::isnan(statistics.estimated_nmse_db)) {
    return fmt::format(
        "The median NMSE of the aggregate was {:.1f} dB, as estimated from the received samples.",
        statistics.estimated_nmse_db);
  }
  if (std::isnan(statistics.nmse_db) || input.config.is_error_free) return "";
  const std::string limit =
      std::isnan(statistics.noise_limit_db)
          ? ""
          : fmt::format(", against a noise limit of {:.1f} dB", statistics.noise_limit_db);
  return fmt::format("The median NMSE of the aggregate was {:.1f} dB{}. {}", statistics.nmse_db,
                     limit, describe_error_source(input.config, statistics));
}

std::string describe_failures(const RunStatistics& statistics) {
  if (statistics.failures.empty()) return "";
  const auto& [description, most_frequent] = *std::ranges::max_element(
      statistics.failures, {}, [](const auto& entry) { return entry.second.count; });
  return fmt::format(
      "Rounds with a failed attempt: {}, of which {} were dropped. The most frequent failure: {}.",
      statistics.failed_round_count, statistics.dropped_round_count, description);
}

void add_participation_table(const ReportInput& input, const RunStatistics& statistics,
                             Page& page) {
  const io::Json counts = input.summary.value("device_rounds", io::Json());
  if (statistics.participation.partial_round_count == 0 || !counts.is_array()) return;
  const double round_count = get_json_number(input.summary, "rounds_completed");
  ReportTable table{"Participation",
                    {{"Device", "Applied rounds as a sender", "Participation, %"}}};
  for (const double count : counts.get<std::vector<double>>()) {
    table.rows.push_back({std::to_string(table.rows.size()), fmt::to_string(count),
                          fmt::format("{:.1f}", 100 * count / round_count)});
  }
  page.leading_tables.push_back(table);
}

}  // namespace

void add_run_overview(const ReportInput& input, const RunStatistics& statistics, Page& page) {
  add_participation_table(input, statistics, page);
  page.sentences = {describe_status(input, statistics), describe_score(input, statistics),
                    describe_nmse(input, statistics), describe_failures(statistics)};
  std::erase(page.sentences, "");
  if (const double power_w = get_json_number(input.summary, "power_w"); power_w > 0) {
    page.sentences.push_back(fmt::format(
        "The mean latency was {}, at a mean power of {}.",
        format_si(get_json_number(input.summary, "latency_s"), "s"), format_si(power_w, "W")));
  }
  for (const auto& [key, reason] :
       input.summary.value("unreachable", std::map<std::string, std::string>())) {
    page.sentences.push_back(fmt::format("The target {} was not met: {}.", key, reason));
  }
}

}  // namespace airsum::report
