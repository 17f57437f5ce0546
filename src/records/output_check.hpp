// Validates --output so that a command cannot overwrite its inputs or a run's records. Both
// functions throw InputError.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

namespace airsum::records {

/// Rejects a path that is not writable, or that names a record in a run directory. `run_directory`
/// is the output directory of this command, and need not exist yet.
void check_output_path(const std::filesystem::path& output,
                       const std::filesystem::path& run_directory = {});

/// Also rejects an existing file, unless it is empty or a NumPy array that is not among `inputs`.
void check_array_output(const std::filesystem::path& output,
                        const std::filesystem::path& run_directory,
                        std::span<const std::filesystem::path> inputs);

}  // namespace airsum::records
