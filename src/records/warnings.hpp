// Builds the warnings of summary.json that depend on a run's data and rounds.
#pragma once

#include "learning/task.hpp"
#include "records/records_config.hpp"
#include "records/summary.hpp"

namespace airsum::records {

/// Warns about table rows that were skipped, values that were imputed and columns that were
/// encoded.
std::vector<Warning> describe_table_changes(const learning::DataInfo& info);

/// Warns about devices missing from applied rounds. On the digital uplink the scheduler selects
/// devices, so only a device that never transmitted is reported.
std::optional<Warning> find_missing_devices(const Summary& summary,
                                            const SummaryConfig& summary_config);

/// Warns about devices that the server excluded from applied rounds.
std::optional<Warning> find_excluded_devices(const Participation& participation);

/// Warns if the power scheme did not give every row of an applied round the weight 1 / K.
std::optional<Warning> find_biased_mean(const RoundRecord& record, std::string_view scheme_name);

/// For a checkpoint or journal that has no data checksums.
Warning make_unverified_data_warning();

/// Appends the elements of `warnings` that are not yet in `list`.
void merge_warnings(std::vector<Warning>& list, std::span<const Warning> warnings);

}  // namespace airsum::records
