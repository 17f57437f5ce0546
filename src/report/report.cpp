#include "report/report.hpp"

#include <fmt/format.h>

#include "records/file_names.hpp"
#include "records/summary_file.hpp"
#include "report/sections.hpp"

namespace airsum::report {
namespace {

void add_sections(const ReportInput& input, Page& page) {
  if (exists(input.path / records::kCalibrationFileName))
    return add_calibration_report(input, page);
  if (is_measurement_directory(input.path)) return add_measurement_report(input, page);
  if (exists(input.path / records::kJournalFileName) ||
      exists(input.path / records::kResultsFileName)) {
    return add_sweep_report(input, page);
  }
  RunStatistics statistics;
  add_round_plots(input, statistics, page);
  add_device_plots(input, statistics, page);
  add_snapshot_plots(input, statistics, page);
  add_run_overview(input, statistics, page);
}

}  // namespace

Axis make_score_axis(bool is_accuracy) {
  return is_accuracy ? Axis{"Test accuracy (%)"} : Axis{"Optimality gap", Scale::log};
}

Page build_page(const std::filesystem::path& directory) {
  if (!is_regular_file(directory / records::kConfigFileName)) {
    throw InputError(fmt::format(
        "{} is not the output directory of a run, a sweep or a calibration: it has no {}",
        directory.string(), records::kConfigFileName));
  }
  if (exists(directory / records::kSentFileName)) {
    throw InputError(directory.string() +
                     " is a device's output directory; pass the server's output directory");
  }
  const ReportInput input{
      directory, load_report_config(directory / records::kConfigFileName),
      read_json_object(directory / records::kSummaryFileName, records::kSummaryFormat)};
  Page page;
  page.title = canonical(directory).filename();
  try {
    add_sections(input, page);
    for (const io::Json& warning : input.summary.value("warnings", io::Json::array())) {
      page.sentences.push_back(
          fmt::format("Warning: {}.", warning.at("message").get<std::string>()));
    }
    const auto simulated = input.summary.value("simulated", std::vector<std::string>());
    if (!simulated.empty()) {
      page.sentences.push_back(fmt::format("Simulated, not real: {}.", fmt::join(simulated, ", ")));
    }
  } catch (const io::Json::exception& error) {
    throw InputError(fmt::format("summary.json or snapshot.json in {} is corrupt: {}",
                                 directory.string(), error.what()));
  }
  return page;
}

void write_report(const std::filesystem::path& directory) {
  io::write_file(directory / records::kReportFileName,
                 {render_html(render_json(build_page(directory)), false)});
}

}  // namespace airsum::report
