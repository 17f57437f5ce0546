#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "emulator/channel_emulator.hpp"
#include "hw/radio.hpp"

namespace airsum::hw {

/// Radios on one ChannelEmulator, on simulated time. Node 0 is the server. No call blocks: a wait
/// advances the radio's clock, and a capture contains only the bursts queued before the call, so
/// the caller must run the nodes in time order. Bursts that ended before the server's latest
/// capture are discarded. Each radio may be used from its own thread.
class SimulatedRadioSession {
 public:
  /// A burst queued less than `host_lead_ticks` before its start loses its leading samples.
  SimulatedRadioSession(const emulator::ChannelSettings& settings, int node_count,
                        Tick host_lead_ticks, Seed testbed_seed, Seed trial_seed);
  ~SimulatedRadioSession();

  /// Keeps bursts for `history_ticks` longer, so that the server can capture those ticks again.
  void set_history_ticks(Tick history_ticks) { history_ticks_ = history_ticks; }

  std::vector<Radio*> get_radios();
  emulator::ChannelEmulator& get_emulator() { return emulator_; }

 private:
  class SimulatedRadio;

  emulator::ChannelEmulator emulator_;
  Tick host_lead_ticks_;
  Tick history_ticks_ = 0;
  std::mutex bursts_mutex_;
  std::vector<std::unique_ptr<SimulatedRadio>> radios_;
};

}  // namespace airsum::hw
