#pragma once

#include <deque>
#include <functional>

#include "calibration/corrected_radio.hpp"
#include "phy/sync/sync_detector.hpp"
#include "protocol/settings.hpp"

namespace airsum::calibration {

/// The lead time that calibration assumes: twice the configured value if the protocol adapts it.
inline Tick get_nominal_lead_ticks(const protocol::ProtocolSettings& settings) {
  return settings.lead_ticks * (settings.is_lead_adaptive ? 2 : 1);
}

/// The radios under calibration, driven sequentially by one thread. Node 0 is the server.
class CalibrationSession {
 public:
  /// On simulated time, `align_clocks` advances all radios to the latest time that any has reached.
  CalibrationSession(const protocol::ProtocolSettings& protocol, std::span<hw::Radio* const> radios,
                     std::function<void()> align_clocks);

  const protocol::ProtocolSettings settings;

  [[nodiscard]] int get_node_count() const { return static_cast<int>(radios_.size()); }
  CorrectedRadio& get_radio(int node_id) { return radios_.at(node_id); }

  /// The earliest tick at which `radio` can start a burst.
  Tick get_next_start_tick(hw::Radio& radio);

  /// Repeats `measure` until it completes with no radio fault. Throws RunError after 12 attempts.
  template <class Measure>
  auto retry_on_fault(Measure measure) {
    for (int attempt = 1;; ++attempt) {
      auto result = measure();
      if (is_attempt_successful(attempt)) return result;
    }
  }

  /// Transmits sync bursts from `sender_id`, and returns its clock mapping at each receiver that
  /// detects one.
  std::map<int, phy::ClockMapping> synchronize(int sender_id, std::span<const int> receiver_ids);

 private:
  /// Latches the first fault, even if the caller ignores it.
  class FaultLatchingRadio final : public hw::RadioDecorator {
   public:
    using RadioDecorator::RadioDecorator;
    hw::FaultEvent capture_ports(Tick start, hw::PortBuffers ports) override {
      return latch_fault(RadioDecorator::capture_ports(start, ports));
    }
    hw::FaultEvent finish_bursts() override { return latch_fault(RadioDecorator::finish_bursts()); }

    hw::FaultEvent first_fault;

   private:
    hw::FaultEvent latch_fault(hw::FaultEvent fault) {
      if (!first_fault) first_fault = fault;
      return fault;
    }
  };

  bool is_attempt_successful(int attempt);
  std::map<int, phy::ClockMapping> run_sync_search(int sender_id,
                                                   std::span<const int> receiver_ids);

  std::deque<FaultLatchingRadio> latching_radios_;
  std::deque<CorrectedRadio> radios_;
  std::function<void()> align_clocks_;
  Tick lead_ticks_;
};

/// A node's radio, corrected to another node's clock and carrier.
struct SynchronizedReceiver {
  SynchronizedReceiver(CalibrationSession& session, int node_id,
                       const phy::ClockMapping& clock_mapping)
      : corrected_radio(session.get_radio(node_id), session.settings.get_normalized_carrier()),
        transceiver(session.settings.numerology, corrected_radio) {
    corrected_radio.clock_mapping = clock_mapping;
    corrected_radio.removes_dc_offset = false;
  }

  phy::ClockCorrectedRadio corrected_radio;
  phy::Transceiver transceiver;
};

}  // namespace airsum::calibration
