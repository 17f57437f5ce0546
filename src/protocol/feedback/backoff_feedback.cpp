// The paper's backoff timer. Each timer is one vulnerability window, in which the devices whose
// backoff expires send their cap. Each pass narrows the bounds of the search, so it terminates.

#include <utility>

#include "control/backoff.hpp"
#include "protocol/feedback/scheme.hpp"

namespace airsum::protocol {
namespace {

/// The state of the search, which the server and every device advance identically.
struct BackoffSearch {
  BackoffSearch(const ProtocolSettings& settings, const TimerRequest& request)
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): value() throws
      : contention(settings.backoff.value(), request.backoff_scale_db, settings.timer_step_db) {}

  /// Call it after a window without a winner.
  void advance_window(bool has_collision) {
    if (has_collision || ++window_index == contention.get_window_count())
      contention.narrow_bounds(std::exchange(window_index, 0));
  }

  control::Contention contention;
  int window_index = 0;
};

class BackoffReceiver final : public FeedbackReceiver {
 public:
  TimerResult receive_timer(const ServerTimer& timer,
                            std::vector<control::Metric>& metrics) override {
    if (timer.request.search_step == 0 || !search_) search_.emplace(timer.settings, timer.request);
    TimerResult result = receive_window(timer, *search_);
    result.is_complete = result.min_cap_db.has_value();
    if (result.min_cap_db)
      metrics.assign(timer.participants.size(), {db_to_amplitude(*result.min_cap_db), 1});
    return result;
  }

 private:
  static TimerResult receive_window(const ServerTimer& timer, BackoffSearch& search) {
    const phy::Spectrum& symbol = timer.symbols[0];
    // Every packet has the same receive power, so the power counts the senders.
    const double amplitude = timer.target_rx_amplitude;
    const double sender_count = phy::compute_mean_power(symbol) *
                                static_cast<double>(symbol.size()) /
                                (phy::kDataSubcarrierCount * amplitude * amplitude);
    constexpr double kMinOccupiedSenders = 0.35;
    constexpr double kMinCollidingSenders = 1.5;
    const bool is_occupied = sender_count > kMinOccupiedSenders;
    if (is_occupied && sender_count < kMinCollidingSenders) {
      const auto packet = timer.decode_packet(symbol);
      if (const auto cap = packet ? Grant::from_packet(*packet, timer.attempt_id) : std::nullopt)
        return {.min_cap_db = cap->get_level_db()};
    }
    search.advance_window(is_occupied);
    return {.min_cap_db = search.contention.get_converged_level_db(), .has_collision = is_occupied};
  }

  std::optional<BackoffSearch> search_;
};

class BackoffTransmitter final : public FeedbackTransmitter {
 public:
  void make_symbols(const DeviceTimer& timer, TimerSymbols& output) override {
    // The step is repeated if interference has hit its timer.
    const bool is_new_step =
        std::exchange(search_step_, timer.request.search_step) != timer.request.search_step;
    if (timer.request.search_step == 0 || !search_) {
      search_.emplace(timer.settings, timer.request);
      cap_db_ = timer.get_cap_db();
    } else if (is_new_step) {
      search_->advance_window(timer.request.had_collision);
    }
    if (std::floor(search_->contention.compute_expiry_time(cap_db_)) != search_->window_index)
      return;
    output.symbols.push_back(timer.make_packet_symbol(
        Grant::from_level_db(timer.request.id, cap_db_).to_packet(timer.attempt_id)));
  }

 private:
  std::optional<BackoffSearch> search_;
  int search_step_ = 0;
  double cap_db_ = 0;  ///< Constant during a search
};

}  // namespace

const FeedbackScheme kBackoffFeedback{
    .provided_feedback = control::RequiredFeedback::least,
    .timer_name = "backoff",
    .make_receiver = make_implementation<FeedbackReceiver, BackoffReceiver>,
    .make_transmitter = make_implementation<FeedbackTransmitter, BackoffTransmitter>,
    .carries_packets = true,
    .is_sequential = true};

}  // namespace airsum::protocol
