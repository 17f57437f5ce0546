#include "records/summary_file.hpp"

#include "calibration/calibrate.hpp"
#include "io/json.hpp"
#include "records/versions.hpp"

namespace airsum::records {
namespace {

using io::Json;

constexpr int kPreprocessingFormat = 1;

/// Replaces invalid UTF-8, which user-supplied strings can contain.
std::string dump_json(const Json& object) {
  return object.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json convert_count(std::optional<int> count) { return count ? Json(*count) : Json(); }

Json convert_warnings(std::span<const Warning> warnings) {
  Json list = Json::array();
  for (const auto& [code, message] : warnings)
    list.push_back({{"code", code}, {"message", message}});
  return list;
}

Json convert_failures(const FailureCounts& failure_counts) {
  Json list = Json::array();
  for (const auto& [failure, count] : failure_counts.list_by_frequency()) {
    list.push_back({{"node", failure.node_id},
                    {"code", protocol::get_failure_info(failure.cause).code},
                    {"count", count}});
  }
  return list;
}

std::map<std::string, std::int64_t> index_by_description(const FailureCounts& failure_counts) {
  std::map<std::string, std::int64_t> counts;
  for (const auto& [failure, count] : failure_counts.list_by_frequency())
    counts[protocol::format_failure(failure)] = count;
  return counts;
}

}  // namespace

std::string format_sweep_summary(const SummaryConfig& summary_config, std::size_t point_count,
                                 std::size_t trial_count, std::optional<int> min_sender_count,
                                 std::span<const Warning> warnings) {
  return dump_json({{"format", kSummaryFormat},
                    {"status", "finished"},
                    {"points", point_count},
                    {"trials", trial_count},
                    {"min_sender_count", convert_count(min_sender_count)},
                    {"warnings", convert_warnings(warnings)},
                    {"score", summary_config.is_accuracy ? "accuracy" : "gap"},
                    {"simulated", summary_config.simulated_components},
                    {"versions", get_versions()}});
}

std::string format_preprocessing(const learning::TableInfo& table) {
  Json features = Json::array();
  for (const auto& [column, category, mean, deviation] : table.features) {
    features.push_back({{"column", column},
                        {"category", category ? Json(*category) : Json()},
                        {"mean", mean},
                        {"deviation", deviation}});
  }
  return dump_json({{"format", kPreprocessingFormat},
                    {"label_column", table.label_column},
                    {"class_names", table.class_names},
                    {"row_count", table.row_count},
                    {"unlabelled_row_count", table.unlabelled_row_count},
                    {"features", features}});
}

std::string format_calibration_summary(const calibration::Calibration& measurements,
                                       const SummaryConfig& summary_config,
                                       const protocol::ProtocolSettings& protocol,
                                       const calibration::Assessment& assessment) {
  Json gain_advice = Json::array();
  for (const auto& [node_id, gain_db, change_db] : assessment.gain_advice)
    gain_advice.push_back({{"node", node_id}, {"tx_gain_db", gain_db}, {"change_db", change_db}});
  const calibration::ErrorBudget budget = predict_error_budget(measurements, protocol);
  Json node_warnings = Json::array();
  for (int node_id = 0; node_id < std::ssize(measurements.nodes); ++node_id) {
    node_warnings.push_back(collect_warnings(measurements, node_id, protocol));
  }
  const Json object{{"format", kSummaryFormat},
                    {"status", "finished"},
                    {"result", assessment.has_passed ? "pass" : "fail"},
                    {"message", assessment.message},
                    {"gain_advice", gain_advice},
                    {"nmse_db", power_to_db(budget.get_total())},
                    {"noise_share", budget.noise / budget.get_total()},
                    {"phase_share", budget.phase / budget.get_total()},
                    {"amplifier_share", budget.amplifier / budget.get_total()},
                    {"complaints", node_warnings},
                    {"simulated", summary_config.simulated_components},
                    {"versions", get_versions()}};
  return dump_json(object);
}

std::string format_measurement_summary(const SummaryConfig& summary_config, bool has_succeeded,
                                       const std::string& message,
                                       const std::map<std::string, double>& results) {
  Json object{{"format", kSummaryFormat},
              {"status", has_succeeded ? "finished" : "failed"},
              {"message", message},
              {"simulated", summary_config.simulated_components},
              {"versions", get_versions()}};
  for (const auto& [key, value] : results) object[key] = value;
  return dump_json(object);
}

std::string format_run_summary(const Summary& summary, const SummaryConfig& summary_config) {
  const Participation& participation = summary.participation;
  const Json device_rounds = participation.are_absences_known
                                 ? Json(participation.count_device_rounds(
                                       summary.rounds_completed, summary_config.device_count))
                                 : Json();
  const Json object{{"format", kSummaryFormat},
                    {"status", get_status_name(summary.get_status())},
                    {"reason", summary.reason},
                    {"trials_finished", summary.count_trials(TrialStatus::finished)},
                    {"trials_diverged", summary.count_trials(TrialStatus::diverged)},
                    {"trials_failed", summary.count_trials(TrialStatus::failed)},
                    {"rounds_completed", summary.rounds_completed},
                    {"rounds_retried", summary.rounds_retried},
                    {"rounds_dropped", summary.rounds_dropped},
                    {"min_sender_count", convert_count(participation.min_sender_count)},
                    {"device_rounds", device_rounds},
                    {"warnings", convert_warnings(summary.warnings)},
                    {"failures", convert_failures(summary.failure_counts)},
                    {"damage", index_by_description(summary.failure_counts)},
                    {"accuracy", io::to_nullable_json(summary.accuracy)},
                    {"gap", io::to_nullable_json(summary.gap)},
                    {"nmse_db", io::to_nullable_json(summary.nmse_db)},
                    {"estimated_nmse_db", io::to_nullable_json(summary.estimated_nmse_db)},
                    {"noise_limit_db", io::to_nullable_json(summary.noise_limit_db)},
                    {"energy_j", io::to_nullable_json(summary.energy_j)},
                    {"signalling_j", io::to_nullable_json(summary.signalling_j)},
                    {"air_time_s", io::to_nullable_json(summary.air_time_s)},
                    {"latency_s", io::to_nullable_json(summary.latency_s)},
                    {"power_w", io::to_nullable_json(summary.power_w)},
                    {"unreachable", summary.unreachable_targets},
                    {"wall_time_s", summary.wall_time_s},
                    {"ris", summary_config.ris_kind},
                    {"simulated", summary_config.simulated_components},
                    {"versions", get_versions()}};
  return dump_json(object);
}

}  // namespace airsum::records
