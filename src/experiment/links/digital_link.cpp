#include "experiment/links/digital_link.hpp"

#include <algorithm>
#include <ranges>

#include "core/threading/parallel.hpp"
#include "learning/quantiser.hpp"

namespace airsum::experiment {
namespace {

std::vector<double> compute_packet_bit_counts(std::span<const double> bit_depths,
                                              std::size_t value_count) {
  std::vector<double> bit_counts;
  for (const double bit_depth : bit_depths) {
    bit_counts.push_back(8.0 * static_cast<double>(learning::compute_quantised_size(
                                   value_count, static_cast<int>(bit_depth))));
  }
  return bit_counts;
}

class DigitalLink final : public Link {
 public:
  DigitalLink(const DigitalLinkConfig& config, const TrialContext& trial,
              const learning::Task& task, const LocalTrainer& trainer,
              GroundTruthSink& ground_truth)
      : config_(config),
        trial_(trial.number),
        task_(task),
        trainer_(trainer),
        ground_truth_(ground_truth),
        transport_(make_packet_transport(config.transport, trial)),
        queues_(config.queues),
        scheduler_(config.scheduler, transport_->get_radio_limits(),
                   compute_packet_bit_counts(config.scheduler.bits, task.size())) {}

  bool broadcast_model(int round, std::span<const float> model) override {
    const Seed test_seed = config_.trial_seed.derive_seed("test").derive_seed(round);
    queues_.add_accuracy(round,
                         task_.estimate_accuracy(model, config_.test_sample_count, test_seed));
    allocation_ = scheduler_.schedule_round(queues_.get_weights(), transport_->measure_snrs(round),
                                            config_.queues.latency_s.get_value(round));
    make_packets(round, model);
    return true;
  }

  [[nodiscard]] std::vector<DeviceId> find_non_finite_devices() const override {
    std::vector<DeviceId> device_ids;
    for (const PacketTransfer& transfer : transfers_) {
      if (transfer.bytes.empty()) device_ids.push_back(transfer.device_id);
    }
    return device_ids;
  }

  LinkReport aggregate_gradients(int round, Buffer<float>& mean) override {
    LinkReport report = transport_->transmit_packets(round, transfers_);
    if (report.is_usable && transfers_.empty())
      report.failures.push_back({0, protocol::FailureCause::min_rate_unreachable});
    average_delivered_packets(report, mean);
    if (transfers_.empty()) return report;
    queues_.add_latency(round, report_resources(round, report).latency_s);
    return report;
  }

  void serialize_state(Archive& archive) override {
    archive(queues_);
    transport_->serialize_state(archive);
  }

  [[nodiscard]] std::vector<hw::RadioStatus> get_radio_statuses() const override {
    return transport_->get_radio_statuses();
  }

 private:
  /// Computes and quantises the scheduled gradients. A non-finite gradient gets an empty packet.
  void make_packets(int round, std::span<const float> model) {
    const Seed rounding_seed = config_.trial_seed.derive_seed("rounding").derive_seed(round);
    const std::size_t sender_count = allocation_.senders.size();
    gradients_.resize(sender_count);
    transfers_.resize(sender_count);
    parallel_for(sender_count, task_.size() * allocation_.batch_size, [&](std::size_t index) {
      const auto& [device_id, bit_depth, resources] = allocation_.senders[index];
      Buffer<float>& gradient = gradients_[index];
      trainer_.compute_gradient(device_id, trial_, round, model, gradient, allocation_.batch_size);
      transfers_[index] = {device_id, resources.rate_bps, {}};
      if (!std::isfinite(compute_squared_norm(gradient))) return;
      transfers_[index].bytes = learning::quantise(
          gradient, bit_depth, rounding_seed.derive_seed(device_id.get_number()));
    });
  }

  void average_delivered_packets(LinkReport& report, Buffer<float>& mean) {
    const auto delivered_count = std::ranges::count_if(transfers_, &PacketTransfer::is_delivered);
    report.is_usable = delivered_count > 0;
    if (!report.is_usable) return;
    mean.assign(task_.size(), 0);
    std::vector<RowView> delivered_gradients;
    for (const auto [transfer, sender, gradient] :
         std::views::zip(transfers_, allocation_.senders, gradients_)) {
      if (!transfer.is_delivered) continue;
      learning::add_quantised(mean, transfer.bytes, sender.bits,
                              1 / static_cast<float>(delivered_count));
      report.senders.push_back(transfer.device_id);
      delivered_gradients.emplace_back(gradient);
    }
    ground_truth_.record_gradients(delivered_gradients);
  }

  /// Uses the measured transfer time and energy, not the planned ones.
  const records::SchedulerRecord& report_resources(int round, LinkReport& report) const {
    records::SchedulerRecord& totals = report.scheduler.emplace(records::SchedulerRecord{
        .batch_size = allocation_.batch_size,
        .accuracy_estimate = queues_.get_accuracy_estimate(),
        .accuracy_target = config_.queues.accuracy.get_value(round),
        .latency_target_s = config_.queues.latency_s.get_value(round),
        .queues = {queues_.latency_queue, queues_.accuracy_queue, queues_.slope_queue}});
    for (const auto [transfer, sender] : std::views::zip(transfers_, allocation_.senders)) {
      const double cpu_hz = sender.resources.cpu_hz;
      const double transmit_w = transfer.energy_j / transfer.duration_s;
      const double compute_s = allocation_.batch_size * config_.scheduler.sample_cycles / cpu_hz;
      totals.latency_s = std::max(totals.latency_s, compute_s + transfer.duration_s);
      totals.device_power_w += transmit_w + config_.scheduler.device.compute_power_w(cpu_hz);
      totals.bits += sender.bits / static_cast<double>(transfers_.size());
      if (!transfer.is_delivered) continue;
      const double rate_bps =
          8.0 * static_cast<double>(transfer.bytes.size()) / transfer.duration_s;
      report.resources.push_back(
          {transmit_w, {static_cast<double>(sender.bits), rate_bps, cpu_hz}});
    }
    totals.latency_s += allocation_.server_s;
    totals.power_w = totals.device_power_w + allocation_.server_w;
    return totals;
  }

  DigitalLinkConfig config_;
  int trial_;
  const learning::Task& task_;
  const LocalTrainer& trainer_;
  GroundTruthSink& ground_truth_;
  std::unique_ptr<PacketTransport> transport_;
  control::VirtualQueues queues_;
  control::ResourceScheduler scheduler_;
  control::RoundAllocation allocation_;
  std::vector<Buffer<float>> gradients_;   ///< Indexed as `allocation_.senders`
  std::vector<PacketTransfer> transfers_;  ///< Indexed as `allocation_.senders`
};

}  // namespace

std::unique_ptr<Link> make_digital_link(const DigitalLinkConfig& config, const TrialContext& trial,
                                        const learning::Task& task, const LocalTrainer& trainer,
                                        GroundTruthSink& ground_truth) {
  return std::make_unique<DigitalLink>(config, trial, task, trainer, ground_truth);
}

}  // namespace airsum::experiment
