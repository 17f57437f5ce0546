#include "cli/job.hpp"

namespace airsum::cli {

void run_training_command(const CommonOptions& options) {
  experiment::RunLauncher(options).execute_local_run(std::bind_front(execute_job, options));
}

}  // namespace airsum::cli
