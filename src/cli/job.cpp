#include "cli/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/console.hpp"
#include "cli/progress.hpp"
#include "cli/report.hpp"
#include "core/stop.hpp"
#include "experiment/experiment_config.hpp"
#include "records/records_config.hpp"
#include "report/format.hpp"
#include "report/report_config.hpp"

namespace airsum::cli {
namespace {

using report::format_si;

void print_summary_line(std::string_view label, const std::string& text) {
  print_output("{:<14}{}\n", label, text);
}

void print_failure_causes(const records::Summary& summary) {
  constexpr std::size_t kMaxPrintedCauses = 3;
  const std::vector causes = summary.failure_counts.list_by_frequency();
  for (std::size_t cause_index = 0; cause_index < std::min(kMaxPrintedCauses, causes.size());
       ++cause_index) {
    print_summary_line(cause_index == 0 ? "Failures" : "",
                       fmt::format("{} x {}", causes[cause_index].count,
                                   protocol::format_failure(causes[cause_index].failure)));
  }
  if (causes.size() > kMaxPrintedCauses) print_summary_line("", "and more: see summary.json");
}

void print_summary(const records::Summary& summary, const config::Settings& settings) {
  const bool has_multiple_trials = settings.trials > 1;
  const char* median_suffix = has_multiple_trials ? " (median of the trials)" : "";
  const char* per_trial_suffix = has_multiple_trials ? " per trial" : "";
  const records::Participation& participation = summary.participation;
  print_summary_line("Link", report::describe_link(report::make_link_description(settings),
                                                   participation.min_sender_count,
                                                   participation.max_sender_count));
  if (const std::string kind = records::make_summary_config(settings).ris_kind; kind != "none") {
    print_summary_line(
        "RIS",
        fmt::format("{} elements, {}{}", settings.channel.ris.shape.element_count,
                    kind == "fallback" ? "simulated on the devices' samples" : kind,
                    settings.ris.has_real_panel() ? " at " + settings.ris.port.value_or("") : ""));
  }
  if (has_multiple_trials) {
    print_summary_line("Trials", fmt::format("{} finished, {} diverged, {} failed",
                                             summary.count_trials(records::TrialStatus::finished),
                                             summary.count_trials(records::TrialStatus::diverged),
                                             summary.count_trials(records::TrialStatus::failed)));
  }
  print_summary_line("Rounds",
                     fmt::format("{} completed, {} retried, {} dropped", summary.rounds_completed,
                                 summary.rounds_retried, summary.rounds_dropped));
  print_failure_causes(summary);
  if (summary.accuracy) {
    print_summary_line("Test accuracy",
                       fmt::format("{:.2f}%{}", 100 * *summary.accuracy, median_suffix));
  }
  if (summary.gap)
    print_summary_line("Final gap", fmt::format("{:.2e}{}", *summary.gap, median_suffix));
  if (summary.nmse_db && summary.noise_limit_db) {
    print_summary_line("Median error",
                       fmt::format("{:.1f} dB NMSE; the noise limit without fading is {:.1f} dB",
                                   *summary.nmse_db, *summary.noise_limit_db));
  } else if (summary.nmse_db && !settings.is_emulated()) {
    print_summary_line("Median error", fmt::format("{:.1f} dB NMSE", *summary.nmse_db));
  } else if (!summary.nmse_db && summary.estimated_nmse_db) {
    print_summary_line("Median error",
                       fmt::format("{:.1f} dB NMSE, estimated from the received samples",
                                   *summary.estimated_nmse_db));
  }
  if (summary.energy_j) {
    const std::string signalling =
        summary.signalling_j ? " and " + format_si(*summary.signalling_j, "J") + " of signalling"
                             : "";
    print_summary_line("Energy", fmt::format("{} of payload{}{}", format_si(*summary.energy_j, "J"),
                                             signalling, per_trial_suffix));
  }
  if (summary.air_time_s)
    print_summary_line("Air time", format_si(*summary.air_time_s, "s") + per_trial_suffix);
  if (summary.latency_s) print_summary_line("Mean latency", format_si(*summary.latency_s, "s"));
  if (summary.power_w) print_summary_line("Mean power", format_si(*summary.power_w, "W"));
  for (const auto& [key, reason] : summary.unreachable_targets) {
    print_summary_line("Unreachable", fmt::format("{}: {}", key, reason));
  }
  print_summary_line("Wall time", format_si(summary.wall_time_s, "s"));
}

std::int64_t count_completed_rounds(const records::Checkpoint& checkpoint,
                                    const config::Settings& settings) {
  return std::ssize(checkpoint.ended_trials) * settings.rounds +
         checkpoint.totals.applied_round_count + checkpoint.totals.dropped_round_count;
}

}  // namespace

void execute_job(const CommonOptions& options, const config::Settings& settings,
                 records::RunDirectory& run_directory, experiment::Job job) {
  catch_stop_signals();
  const LiveView view(options.is_live, run_directory.get_path());
  const std::size_t printed_count = job.warnings.size();
  print_warnings(job.warnings);
  const records::Summary summary = [&] {
    ProgressBar progress(
        settings.trials, settings.rounds,
        job.initial_checkpoint ? count_completed_rounds(*job.initial_checkpoint, settings) : 0);
    return run_trials(experiment::make_trial_runner_config(settings), run_directory, std::move(job),
                      std::ref(progress), get_process_stop_request());
  }();
  try_write_report(run_directory.get_path());
  print_summary(summary, settings);
  if (const std::size_t count = summary.warnings.size(); count > 0)
    print_summary_line("Warnings", fmt::format("{}, on standard error and in summary.json", count));
  print_summary_line("Records", run_directory.get_path().string());
  print_warnings(std::span(summary.warnings).subspan(printed_count));
  experiment::require_finished(summary, run_directory);
}

}  // namespace airsum::cli
