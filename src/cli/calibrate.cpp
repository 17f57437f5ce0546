#include <fmt/format.h>

#include <ranges>

#include "calibration/assessment.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/measurement_testbed.hpp"
#include "cli/report.hpp"
#include "cli/table.hpp"
#include "records/file_names.hpp"
#include "records/output_check.hpp"
#include "records/run_directory.hpp"
#include "records/summary_file.hpp"
#include "report/report.hpp"

namespace airsum::cli {
namespace {

using namespace calibration;

namespace fs = std::filesystem;

/// The payload length for which the NMSE is predicted.
constexpr std::size_t kPredictionValueCount = 100'000;

/// Returns whether any node has a message.
bool print_diagnostics(std::size_t node_count, const char* default_text,
                       const std::function<std::vector<std::string>(int)>& collect_messages) {
  bool has_messages = false;
  for (int node_id = 0; std::cmp_less(node_id, node_count); ++node_id) {
    const std::vector messages = collect_messages(node_id);
    print_output("{:<12}{}\n", hw::format_node_name(node_id),
                 messages.empty() ? default_text : fmt::format("{}", fmt::join(messages, "; ")));
    has_messages = has_messages || !messages.empty();
  }
  print_output("\n");
  return has_messages;
}

void print_error_budget(const Calibration& measured, const config::Settings& settings,
                        const protocol::ProtocolSettings& protocol) {
  const ErrorBudget budget = predict_error_budget(measured, protocol);
  const auto to_percent = [&](double component) { return 100 * component / budget.get_total(); };
  print_output(
      "Expected error: {:.1f} dB NMSE, for {} values on the measured channels.\n"
      "Error budget: noise {:.0f}%, phase and channel drift {:.0f}%, amplifier distortion "
      "{:.0f}%.\n"
      "Measured {}in {:.2f} s of air time.\n",
      power_to_db(budget.get_total()), kPredictionValueCount, to_percent(budget.noise),
      to_percent(budget.phase), to_percent(budget.amplifier),
      settings.is_emulated() ? "on emulated radios " : "", measured.air_time_s);
}

/// Allows overwriting an existing file only if it is a calibration.
void check_output(const fs::path& output, const fs::path& run_directory) {
  records::check_output_path(output, run_directory);
  if (!fs::is_regular_file(output) || fs::is_empty(output)) return;
  try {
    read_calibration(output, {});
  } catch (const InputError&) {
    throw InputError(
        fmt::format("{} exists and is not a calibration that this release reads; "
                    "remove it, or choose a different --output path",
                    output.string()));
  }
}

void print_assessment(const Assessment& assessment) {
  if (!assessment.gain_advice.empty())
    print_output("\nThese gains would lower the error, and the file stays valid with them:\n");
  for (const GainAdvice& advice : assessment.gain_advice)
    print_output("  {}\n", format_gain_advice(advice));
  print_output("\n{}.\n", assessment.message);
}

void run_device_calibration(const config::Settings& settings, int node_id, const fs::path& output) {
  const std::string text = serve_device_radio(settings, node_id);
  if (text.empty())
    throw RunError("the calibration ended without a result; see the server's output");
  if (output.empty()) return;
  io::write_file(output, {text}, true);
  print_output("To apply it, set csi.calibration = {}\n", output.string());
}

}  // namespace

void run_calibrate_command(const CommonOptions& options, const CalibrateOptions& files) {
  config::Settings settings =
      config::load_resolved_settings(options.config_path, options.overrides);
  prepare_measurement_settings(settings, "calibrate", files.node_id);
  if (!files.output_path.empty()) check_output(files.output_path, options.output_directory);
  settings.calibration_path = files.check_path;
  if (!files.check_path.empty()) runtime::validate_calibration(settings);
  settings.calibration_path.reset();
  if (files.node_id > 0)
    return run_device_calibration(settings, files.node_id.value_or(0), files.output_path);

  const auto run_directory =
      records::RunDirectory::create(options.output_directory, "calibration", settings);
  catch_stop_signals();
  MeasurementTestbed testbed(settings, files.node_id.has_value());
  const Calibration stored = files.check_path.empty()
                                 ? Calibration()
                                 : read_calibration(files.check_path, testbed.get_fingerprint());
  const protocol::ProtocolSettings protocol = testbed.make_trial_settings(kPredictionValueCount);
  Calibration measured;
  testbed.run_measurement([&] {
    measured = calibration::calibrate(testbed.make_measurement_settings(), testbed.get_radios(),
                                      testbed.get_clock_aligner());
  });
  measured.fingerprint = testbed.get_fingerprint();
  testbed.set_result(format_calibration(measured));
  const Assessment assessment = assess_calibration(
      measured, protocol,
      testbed.get_statuses() | std::views::transform(&hw::RadioStatus::max_tx_gain_db) |
          std::ranges::to<std::vector>());

  for (const report::ReportTable& table : report::make_calibration_tables(measured))
    print_table(table.rows);
  print_diagnostics(measured.nodes.size(), "good",
                    [&](int node_id) { return collect_warnings(measured, node_id, protocol); });
  print_error_budget(measured, settings, protocol);
  write_calibration(run_directory.get_path() / records::kCalibrationFileName, measured);
  io::write_file(run_directory.get_path() / records::kSummaryFileName,
                 {records::format_calibration_summary(
                     measured, records::make_summary_config(settings), protocol, assessment)});
  try_write_report(run_directory.get_path());
  print_output("The records are in {}\n", run_directory.get_path().string());
  if (!files.output_path.empty()) {
    write_calibration(files.output_path, measured);
    print_output("To apply it, set csi.calibration = {}\n", files.output_path.string());
  }
  if (files.check_path.empty()) return print_assessment(assessment);
  print_output("\nComparison with {}:\n", files.check_path.string());
  const bool is_stale = print_diagnostics(measured.nodes.size(), "still valid", [&](int node_id) {
    return compare_calibrations(stored.nodes.at(node_id), measured.nodes[node_id], protocol);
  });
  print_assessment(assessment);
  if (is_stale)
    throw RunError(files.check_path.string() +
                   " no longer matches the testbed; run `airsum calibrate` again");
}

}  // namespace airsum::cli
