#pragma once

#include "core/checksum.hpp"
#include "records/file_names.hpp"
#include "records/run_directory.hpp"
#include "records/summary.hpp"

namespace airsum::records {

/// Format 2 adds the checksums, the warnings, the participation and each device's mean gain.
/// Format 3 keys the failure counts by node and code instead of by description.
/// Format 4 replaces the state of the unframed uplink with that of the framed one, and adds the
/// NMSE estimates and the exclusion counts.
inline constexpr std::uint32_t kCheckpointFormat = 4;

/// The state from which an interrupted run resumes with bit-identical results.
struct Checkpoint {
  std::vector<EndedTrial> ended_trials;
  TrialStatus output_status = TrialStatus::finished;
  Buffer<float> output_vector;  ///< The candidate for model.npy or the output of `aggregate`
  TableSizes table_sizes;
  double wall_time_s = 0;
  /// Totals of the trial in progress, which follows `ended_trials`.
  TrialTotals totals;
  std::string trainer_state;

  ChecksumMap checksums;                     ///< CRC-32 of the task's data and model files
  std::vector<Warning> warnings;             ///< Warnings raised while the run was in progress
  std::uint32_t format = kCheckpointFormat;  ///< Format of the file read and of `trainer_state`
};

/// Replaces the checkpoint in `directory` atomically and durably.
void write_checkpoint(const std::filesystem::path& directory, Checkpoint& checkpoint);

/// Returns an empty checkpoint if `directory` has none. Throws InputError if the file is corrupt.
Checkpoint read_checkpoint(const std::filesystem::path& directory);

/// Recovers a format-1 checkpoint's sender counts from rounds.csv, which must already be truncated
/// to the checkpoint.
void migrate_participation(const std::filesystem::path& directory, int device_count,
                           Checkpoint& checkpoint);

}  // namespace airsum::records
