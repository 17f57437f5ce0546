// Per-device feedback: each device sends its gain and its gradient's norm in its own timer symbol,
// and receives its own grant.

#include "protocol/feedback/scheme.hpp"

namespace airsum::protocol {
namespace {

class MetricReceiver final : public FeedbackReceiver {
 public:
  TimerResult receive_timer(const ServerTimer& timer,
                            std::vector<control::Metric>& metrics) override {
    metrics.clear();
    AttemptFailure failure;
    for (int index = 0; const DeviceId device_id : timer.participants) {
      const auto packet = timer.decode_packet(timer.symbols[index++]);
      if (const auto metric = packet ? unpack_metric(*packet, device_id) : std::nullopt) {
        metrics.push_back(*metric);
      } else if (!failure) {
        failure = {device_id.get_number(), FailureCause::metric_decode_failed};
      }
    }
    return {.is_complete = !failure, .failure = failure};
  }
};

class MetricTransmitter final : public FeedbackTransmitter {
 public:
  void make_symbols(const DeviceTimer& timer, TimerSymbols& output) override {
    output.first_index = timer.participant_index;
    output.symbols.push_back(timer.make_packet_symbol(pack_metric(timer.metric)));
  }
};

}  // namespace

const FeedbackScheme kMetricFeedback{
    .provided_feedback = control::RequiredFeedback::all,
    .make_receiver = make_implementation<FeedbackReceiver, MetricReceiver>,
    .make_transmitter = make_implementation<FeedbackTransmitter, MetricTransmitter>,
    .is_per_device = true,
    .carries_packets = true};

}  // namespace airsum::protocol
