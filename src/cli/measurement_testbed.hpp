#pragma once

#include "config/settings.hpp"
#include "distributed/remote_radios.hpp"
#include "runtime/testbed.hpp"

namespace airsum::cli {

/// Resolves `settings` for a measurement of the radios alone, without a RIS or software fading.
/// `node_id` is the value of --id. Throws InputError if the link has no samples.
void prepare_measurement_settings(config::Settings& settings, const char* command,
                                  std::optional<int> node_id);

/// Lets the server's host operate the radio of `node_id`, and returns that host's result.
std::string serve_device_radio(const config::Settings& settings, int node_id);

/// The radios of all nodes, for measurements that one thread controls.
class MeasurementTestbed {
 public:
  /// If `is_distributed`, it opens only the server's radio, and waits for the devices' hosts.
  MeasurementTestbed(const config::Settings& settings, bool is_distributed);

  [[nodiscard]] std::span<hw::Radio* const> get_radios() const { return radios_; }
  /// In node order, or empty on simulated time.
  [[nodiscard]] const std::vector<hw::RadioStatus>& get_statuses() const { return statuses_; }
  [[nodiscard]] calibration::TestbedFingerprint get_fingerprint() const;
  /// The settings that a trial would have.
  [[nodiscard]] protocol::ProtocolSettings make_trial_settings(std::size_t value_count) const;
  /// The same with a lead time that covers the calls of remote radios.
  [[nodiscard]] protocol::ProtocolSettings make_measurement_settings() const;
  [[nodiscard]] std::function<void()> get_clock_aligner() {
    return [this] { testbed_.align_clocks(); };
  }

  /// Runs `measure` with the threads and the priority that the radios need.
  void run_measurement(const std::function<void()>& measure) const;
  /// The devices' hosts receive `result` at the end.
  void set_result(std::string result);

 private:
  runtime::Testbed testbed_;
  int thread_count_;
  std::optional<distributed::RemoteRadios> remote_radios_;
  std::vector<hw::Radio*> radios_;
  std::vector<hw::RadioStatus> statuses_;
};

}  // namespace airsum::cli
