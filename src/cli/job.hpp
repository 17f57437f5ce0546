#pragma once

#include "cli/command.hpp"

namespace airsum::cli {

/// Runs the trials with a progress bar and prints the closing summary. Throws RunError unless the
/// run finished.
void execute_job(const CommonOptions& options, const config::Settings& settings,
                 records::RunDirectory& run_directory, experiment::Job job);

}  // namespace airsum::cli
