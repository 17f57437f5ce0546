#include "records/output_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "io/npy.hpp"
#include "records/file_names.hpp"

namespace airsum::records {
namespace {

namespace fs = std::filesystem;

bool is_record_name(const fs::path& name) {
  return std::ranges::contains(kRecordFileNames, name.string()) ||
         name.extension().string().starts_with(".sigmf-");
}

bool is_run_directory(const fs::path& directory) {
  return exists(directory / kConfigFileName) &&
         std::ranges::any_of(std::array{kSummaryFileName, kRoundsFileName, kCheckpointFileName,
                                        kJournalFileName, kSentFileName},
                             [&](const char* name) { return exists(directory / name); });
}

[[noreturn]] void reject_output(const fs::path& output, std::string_view reason) {
  throw InputError(fmt::format("cannot write {}: {}. Pass a different path to --output",
                               output.string(), reason));
}

}  // namespace

void check_output_path(const fs::path& output, const fs::path& run_directory) {
  io::check_writable(output, run_directory);
  const fs::path target = weakly_canonical(absolute(output));
  const fs::path directory = target.parent_path();
  const bool is_in_output_directory =
      !run_directory.empty() && weakly_canonical(absolute(run_directory)) / "" == directory / "";
  if (is_record_name(target.filename()) &&
      (is_in_output_directory || is_run_directory(directory))) {
    reject_output(output, "it is a record of the run in " + directory.string());
  }
}

void check_array_output(const fs::path& output, const fs::path& run_directory,
                        std::span<const fs::path> inputs) {
  for (std::error_code ignored_error; const fs::path& input : inputs) {
    if (equivalent(input, output, ignored_error)) reject_output(output, "it is the input");
  }
  check_output_path(output, run_directory);
  if (is_regular_file(output) && !is_empty(output) && !io::is_npy_file(output)) {
    reject_output(output, "it exists and is not a NumPy array");
  }
}

}  // namespace airsum::records
