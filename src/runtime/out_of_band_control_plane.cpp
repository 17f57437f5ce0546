#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "core/threading/parallel.hpp"
#include "core/vectors.hpp"
#include "runtime/blocking_spsc_queue.hpp"
#include "runtime/control_plane.hpp"

namespace airsum::runtime {
namespace {

template <class Message>
struct Timestamped {
  Tick send_tick = 0;  ///< On the server's clock; 0 in real time
  Message message;
};

/// Accesses its device only from the start of an attempt to the report, so that the server's thread
/// can access it between attempts.
class QueueEndpoint final : public protocol::DeviceEndpoint, private protocol::DeviceBackhaul {
 public:
  QueueEndpoint(const ControlPlaneContext& context, DeviceId device_id)
      : device(context.settings, device_id, *context.radios[device_id.get_number()], *this),
        node_id_(device_id.get_number()),
        radio_(*context.radios[node_id_]),
        convert_tick_(context.convert_tick) {}

  [[nodiscard]] Tick get_next_event_tick() const {
    if (const auto local_tick = device.get_next_event_tick())
      return convert_tick_(node_id_, 0, *local_tick);
    const auto* command = commands.try_peek();
    return command == nullptr ? EventSimulator::kNever : command->send_tick;
  }

  void run_step() override {
    if (!is_in_attempt_) {
      const auto* command = commands.peek();
      is_in_attempt_ = command != nullptr && protocol::requires_report(command->message);
    }
    if (!is_in_attempt_) {
      receive_command();  // Discards a command of an attempt that this device has already ended
      return;
    }
    device.run_step();
    if (!pending_report_) return;
    is_in_attempt_ = false;
    reports.push(*pending_report_);
    pending_report_.reset();
  }

  [[nodiscard]] bool is_shut_down() const override { return commands.is_closed(); }

  void close() override {
    commands.close();
    reports.close();
  }

  protocol::Device device;
  BlockingSpscQueue<Timestamped<protocol::Command>> commands;
  BlockingSpscQueue<Timestamped<protocol::AttemptReport>> reports;

 private:
  std::optional<protocol::Command> receive_command() override {
    const auto command = commands.pop();
    if (!command) return std::nullopt;
    if (convert_tick_) radio_.wait_until(convert_tick_(0, node_id_, command->send_tick));
    return command->message;
  }

  void send_report(const protocol::AttemptReport& report) override {
    pending_report_ = {convert_tick_ ? convert_tick_(node_id_, 0, radio_.get_time_ticks()) : 0,
                       report};
  }

  int node_id_;
  hw::Radio& radio_;
  TickConverter convert_tick_;
  bool is_in_attempt_ = false;
  /// Queued only after the step that produced it has returned.
  std::optional<Timestamped<protocol::AttemptReport>> pending_report_;
};

class OutOfBandControlPlane final : public ControlPlane, private protocol::ServerBackhaul {
 public:
  explicit OutOfBandControlPlane(const ControlPlaneContext& context)
      : simulator_(context.simulator),
        is_simulated_(context.convert_tick != nullptr),
        value_count_(context.settings.value_count),
        gradient_cost_(std::max(value_count_, context.gradient_cost)),
        compute_gradient_(context.compute_gradient),
        throw_if_cancelled_(context.settings.throw_if_cancelled),
        device_ids_(make_device_ids(context.radios.size() - 1)),
        gradients_(device_ids_.size()) {
    for (const DeviceId device_id : device_ids_) endpoints_.emplace_back(context, device_id);
  }

  protocol::ServerBackhaul& get_server_backhaul() override { return *this; }
  protocol::DeviceEndpoint& get_endpoint(DeviceId device_id) override {
    return endpoints_.at(device_id.get_index());
  }
  protocol::Device& get_device(DeviceId device_id) override {
    return endpoints_.at(device_id.get_index()).device;
  }
  [[nodiscard]] Tick get_next_event_tick(DeviceId device_id) const override {
    return endpoints_[device_id.get_index()].get_next_event_tick();
  }

  bool broadcast_model(int trial, int round, std::span<const float> model) override {
    parallel_for(gradients_.size(), gradient_cost_, [&](std::size_t index) {
      PendingGradient& gradient = gradients_[index];
      compute_gradient_(DeviceId::from_index(index), trial, round, model, gradient.values);
      gradient.is_finite = std::isfinite(compute_squared_norm(gradient.values));
    });
    return true;
  }

  [[nodiscard]] std::vector<DeviceId> find_non_finite_devices() const override {
    std::vector<DeviceId> device_ids;
    for (const DeviceId device_id : device_ids_) {
      if (!gradients_[device_id.get_index()].is_finite) device_ids.push_back(device_id);
    }
    return device_ids;
  }

  protocol::RoundResult aggregate_gradients(protocol::Server& server, int round,
                                            Buffer<float>& mean) override {
    parallel_for(endpoints_.size(), value_count_, [&](std::size_t index) {
      endpoints_[index].device.set_gradient(round, gradients_[index].values);
    });
    return server.aggregate_gradients(round, mean);
  }

  void reclaim_buffer(DeviceId device_id, Buffer<float>& buffer) override {
    buffer.swap(gradients_[device_id.get_index()].values);
  }

  [[nodiscard]] std::map<DeviceId, protocol::DeviceTxStats> get_tx_stats() const override {
    std::map<DeviceId, protocol::DeviceTxStats> tx_stats;
    for (const DeviceId device_id : device_ids_)
      tx_stats[device_id] = endpoints_[device_id.get_index()].device.get_tx_stats();
    return tx_stats;
  }

  [[nodiscard]] Tick get_broadcast_ticks() const override { return 0; }

  void serialize_state(Archive& archive, protocol::Server& server) override {
    archive(server);
    for (QueueEndpoint& endpoint : endpoints_) archive(endpoint.device);
  }

 private:
  struct PendingGradient {
    Buffer<float> values;
    bool is_finite = true;
  };

  std::vector<DeviceId> get_ready_devices() override { return device_ids_; }

  void send_commands(std::span<const protocol::AddressedCommand> commands) override {
    for (const auto& [device_id, command] : commands) {
      endpoints_.at(device_id.get_index())
          .commands.push({is_simulated_ ? simulator_.get_time_ticks() : 0, command});
    }
  }

  std::optional<protocol::AttemptReport> receive_report(DeviceId device_id,
                                                        protocol::AttemptId id) override {
    auto& reports = endpoints_.at(device_id.get_index()).reports;
    simulator_.run_until(EventSimulator::kNever - 1);
    // On simulated time the devices are now idle, so no further report can arrive.
    while (!is_simulated_ || reports.try_peek() != nullptr) {
      const auto report = reports.pop();
      if (!report) {
        throw_if_cancelled_();  // Rethrows the exception that closed the queue
        break;
      }
      if (report->message.id != id) continue;
      if (is_simulated_) simulator_.wait_until(report->send_tick);
      return report->message;
    }
    return std::nullopt;
  }

  EventSimulator& simulator_;
  bool is_simulated_;
  std::size_t value_count_;
  std::size_t gradient_cost_;
  GradientCallback compute_gradient_;
  std::function<void()> throw_if_cancelled_;
  std::vector<DeviceId> device_ids_;
  std::vector<PendingGradient> gradients_;
  std::deque<QueueEndpoint> endpoints_;
};

}  // namespace

std::unique_ptr<ControlPlane> make_out_of_band_control_plane(const ControlPlaneContext& context) {
  return std::make_unique<OutOfBandControlPlane>(context);
}

}  // namespace airsum::runtime
