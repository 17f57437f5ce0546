#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "core/binary_archive.hpp"
#include "core/stop.hpp"
#include "records/round_record.hpp"
#include "records/snapshot.hpp"

namespace airsum::experiment {

struct TrialContext {
  int number = 1;                            ///< 1-based
  std::filesystem::path output_directory{};  ///< Of the run
  records::Snapshot* snapshot = nullptr;     ///< If not null, each round updates it
  const StopRequest* stop = &get_process_stop_request();
};

/// Receives each round's record. Returns false to interrupt the trial.
using RoundSink = std::function<bool(const records::RoundRecord&)>;

/// A trial's context, and its callbacks into the run.
struct TrialRun {
  TrialContext trial;
  RoundSink record_round;
  /// The serialised state to resume from; empty for a new trial.
  std::string_view saved_state{};
  std::uint32_t saved_format = Archive::kCurrentFormat;
  /// Empty if the trial cannot be resumed. Call between rounds. Calls `serialize_state` only if a
  /// checkpoint is due or `is_forced` is true.
  std::function<void(bool is_forced, const std::function<std::string()>& serialize_state)>
      save_checkpoint_if_due{};
};

}  // namespace airsum::experiment
