#include "sweep/trial_trace.hpp"

#include "records/columns.hpp"
#include "sweep/summary_statistics.hpp"

namespace airsum::sweep {
namespace {

/// A column of rounds.csv that a trace stores.
struct TracedColumn {
  records::RoundColumnId column;
  std::vector<float> TrialTrace::* values;
  /// Stored for an empty cell. If unset, the series ends at its last measured round.
  std::optional<double> default_value;
};

/// In the order of journal format 1.
constexpr auto kTracedColumns = std::to_array<TracedColumn>({
    {"bound", &TrialTrace::bounds, kNoValue},
    {"nmse_db", &TrialTrace::nmse_db, kNoValue},
    {"energy_j", &TrialTrace::energy_j, 0.0},
    {"signalling_j", &TrialTrace::signalling_j, 0.0},
    {"air_time_s", &TrialTrace::air_time_s, 0.0},
    {"latency_s", &TrialTrace::latency_s, std::nullopt},
    {"power_w", &TrialTrace::power_w, std::nullopt},
    {"device_power_w", &TrialTrace::device_power_w, std::nullopt},
});

}  // namespace

void TrialTrace::add_round(const records::RoundRecord& record) {
  const records::OptionalMetric score = is_accuracy ? record.accuracy : record.gap;
  const bool has_diverged = record.status == records::RoundStatus::diverged;
  scores.push_back(has_diverged ? kNoValue : score.value_or(kNoValue));
  for (const auto& [column, values, default_value] : kTracedColumns) {
    records::OptionalMetric value = column->get_value(record);
    if (!value) value = default_value;
    if (!value) continue;
    std::vector<float>& series = this->*values;
    series.resize(scores.size() - 1, static_cast<float>(kNoValue));
    series.push_back(static_cast<float>(*value));
  }
  if (record.status == records::RoundStatus::applied) {
    const auto sender_count = static_cast<int>(record.get_sender_count());
    min_sender_count = std::min(min_sender_count.value_or(sender_count), sender_count);
  }
}

void serialize(Archive& archive, TrialTrace& trace) {
  archive(trace.trial_index, trace.status, trace.reason, trace.is_accuracy, trace.initial_score,
          trace.smoothness, trace.convexity, trace.scores);
  for (const auto& [column, values, default_value] : kTracedColumns) {
    std::vector<float>& series = trace.*values;
    archive(series);
    archive.require(!default_value || series.size() == trace.scores.size(),
                    "a series of a trial does not have one value per round");
  }
  if (!archive.is_exhausted()) archive(trace.checksums, trace.min_sender_count);
}

}  // namespace airsum::sweep
