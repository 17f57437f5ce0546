#pragma once

#include <algorithm>
#include <vector>

#include "core/device_id.hpp"
#include "protocol/failure.hpp"

namespace airsum::protocol {

/// Records why frames and timers were lost, and decides when an attempt has stopped making
/// progress.
class LossLog {
 public:
  LossLog();

  void begin_round() { frame_failures_.clear(); }
  void begin_attempt() { attempt_ = {}; }

  /// `aging_cycles` is the Doppler spread times the age of a precoder. Fading excuses many losses,
  /// and above a threshold it is taken for their cause.
  void set_fading(bool is_fading, double aging_cycles);
  /// The longer a frame's pilots and timer, or an in-band backhaul's commands before it, the fewer
  /// losses end an attempt.
  void set_frame_overhead(double signalling_s, double command_gap_s);

  /// `is_silent` means that the device sent no data, so that its report has the cause. `is_stall`
  /// means that the loss has delayed the round.
  void add_loss(AttemptFailure failure, bool is_stall, bool is_silent = false);
  /// A timer that only narrows the search is no loss, but the search must converge.
  void add_search_step();
  /// Stalls the attempt at once. The device has probably reported a fault of its radio.
  void add_absent_device(DeviceId device_id);
  void reset_stall() { attempt_.stall_score = attempt_.saturation_count = 0; }
  [[nodiscard]] bool has_stalled() const;

  /// Ends an attempt that has completed the sum, in spite of what the nodes have `reported`.
  void finish_complete_attempt(AttemptFailure reported);
  /// Returns the cause of an attempt that has not. `carrier_offset` is what the pilots show.
  [[nodiscard]] AttemptFailure select_failure(AttemptFailure reported,
                                              AttemptFailure carrier_offset) const;

  /// The distinct causes in this round.
  [[nodiscard]] const std::vector<AttemptFailure>& get_frame_failures() const {
    return frame_failures_;
  }

 private:
  void add_distinct(AttemptFailure failure);

  struct Attempt {
    bool is_fading = false;
    bool is_aging = false;
    int min_score = 1;
    int fading_score = 1;
    int stall_score = 0;
    int saturation_count = 0;
    AttemptFailure last_failure;
    bool is_last_silent = false;
    AttemptFailure silent_failure;

    [[nodiscard]] int get_loss_score(int static_score) const {
      return std::max(min_score, is_fading ? fading_score : static_score);
    }
  } attempt_;
  std::vector<AttemptFailure> frame_failures_;
};

}  // namespace airsum::protocol
