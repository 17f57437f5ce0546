#include "records/replay.hpp"

#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "core/error.hpp"
#include "io/npy.hpp"
#include "records/output_check.hpp"

namespace airsum::cli {

void run_replay_command(const std::filesystem::path& run_directory,
                        const std::filesystem::path& output) {
  // Rounding differences between CPUs are far below this relative distance.
  constexpr double kRoundingTolerance = 1e-4;
  const std::vector files = records::list_recordings(run_directory);
  std::optional<io::NpyRowWriter> rows;
  if (!output.empty()) {
    records::check_array_output(output, run_directory, {});
    rows.emplace(output);
  }
  Buffer<float> mean;
  std::size_t decoded_count = 0;
  std::size_t mismatch_count = 0;
  double max_distance = 0;
  for (const auto& file : files) {
    const records::Recording recording = records::read_recording(file);
    if (!recording.aggregate) continue;
    const double distance = records::replay_round(file, recording, mean);
    ++decoded_count;
    if (rows) rows->append(mean);
    if (distance < kRoundingTolerance) {
      max_distance = std::max(max_distance, distance);
      continue;
    }
    ++mismatch_count;
    print_output("Trial {}, round {} is {:.1f} dB from the recorded aggregate\n", recording.trial,
                 recording.round, amplitude_to_db(distance));
  }
  if (rows) rows->finish();
  print_output("Decoded {} rounds, and skipped {} that were dropped\n", decoded_count,
               files.size() - decoded_count);
  if (mismatch_count > 0)
    throw RunError(fmt::format("{} rounds differ from the recorded aggregates", mismatch_count));
  print_output(
      "All equal the recorded aggregates {}\n",
      max_distance == 0 ? "exactly" : fmt::format("to {:.0f} dB", amplitude_to_db(max_distance)));
}

}  // namespace airsum::cli
