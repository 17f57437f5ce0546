#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "config/testbed_settings.hpp"
#include "control/scheme.hpp"
#include "control/virtual_queues.hpp"
#include "emulator/channel_emulator.hpp"
#include "emulator/link_budget.hpp"
#include "learning/optimizer.hpp"
#include "learning/task.hpp"
#include "protocol/settings.hpp"

namespace airsum::config {

enum class LinkKind : std::uint8_t {
  loopback,    ///< IQ samples through the channel emulator, in simulated time
  model,       ///< The equations of the paper, without IQ samples
  radio,       ///< IQ samples through the driver `RadioSettings::driver`, in real time
  error_free,  ///< The exact mean
};
enum class Uplink : std::uint8_t { analog, digital };
enum class Downlink : std::uint8_t { backhaul, in_band };
enum class CsiSource : std::uint8_t { sounding, reciprocity };

inline constexpr int kMaxModelDevices = 10'000;
inline constexpr std::size_t kMaxValues = 250'000'000;
inline constexpr double kMinSnrDb = -60;
inline constexpr double kMaxSnrDb = 100;
/// The value of power.scheme that selects `LinkKind::error_free`.
inline constexpr const char* kIdealSchemeName = "ideal";
/// The value of timer.scheme that gives the model link the exact minimum metric.
inline constexpr const char* kIdealTimerName = "ideal";

/// Stopping criteria. A trial ends after the first round that meets any of them.
struct StopSettings {
  std::optional<double> gap;
  std::optional<double> accuracy;
  std::optional<double> energy_j;
};

/// Settings of the digital uplink and its Lyapunov scheduler (the system of the poster).
struct AdaptiveSettings {
  control::QueueSettings queues;
  control::SchedulerSettings scheduler;
  double bandwidth_hz = 2e6;
  double min_rate_bps = 1e5;
  int test_samples = 100;
};

struct TraceSettings {
  static constexpr std::size_t kMaxPaths = 256;

  std::optional<std::filesystem::path> path;
  double interval_ms = 1;
  std::vector<double> delays_ns;
};

/// All user settings. Keys, ranges and descriptions are declared in config/schema.
struct Settings {
  std::int64_t seed = 1;
  int rounds = 100;
  int devices = 8;
  int trials = 1;
  int threads = 0;
  LinkKind link = LinkKind::loopback;  ///< The key `link`; `get_link_kind` is the link in use
  Uplink uplink = Uplink::analog;
  Downlink downlink = Downlink::backhaul;

  StopSettings stop;
  learning::TaskSettings task;
  learning::OptimizerSettings optimizer;
  control::PowerSettings power;
  bool is_ideal_scheme = false;  ///< If true, `power.scheme` is cda_f and sets no transmit power
  emulator::LinkBudget link_budget;
  emulator::ChannelSettings channel;  ///< Power levels are derived from `power` and `link_budget`
  std::optional<double> farthest_m;
  TraceSettings trace;
  std::optional<std::filesystem::path> interference_path;
  RisDriverSettings ris;
  AdaptiveSettings adaptive;
  std::optional<double> doppler_hz;
  double host_lead_ms = 1;
  VirtualUsrpSettings virtual_usrp;

  /// Only the fields that have a key. `make_protocol_settings` derives the others.
  protocol::ProtocolSettings protocol;
  CsiSource csi_source = CsiSource::sounding;
  std::optional<std::filesystem::path> calibration_path;
  std::optional<std::string> timer_scheme;  ///< A registered feedback scheme, or kIdealTimerName
  std::optional<double> timer_step_db;
  control::BackoffSettings backoff;
  std::optional<int> backoff_windows;
  std::optional<double> check_tolerance;
  int max_drops = 10;
  RadioSettings radio;
  BackhaulSettings backhaul;

  bool record_devices = false;
  bool record_iq = false;
  double checkpoint_interval_s = 2;

  [[nodiscard]] LinkKind get_link_kind() const {
    return is_ideal_scheme ? LinkKind::error_free : link;
  }
  [[nodiscard]] bool is_error_free() const { return get_link_kind() == LinkKind::error_free; }
  /// Returns the value of the key power.scheme.
  [[nodiscard]] std::string get_scheme_name() const {
    return is_ideal_scheme ? kIdealSchemeName : control::get_scheme_name(power.scheme);
  }
  [[nodiscard]] double get_snr_db() const { return link_budget.get_mean_snr_db(power.max_dbm); }
  [[nodiscard]] emulator::DeviceGeometry get_device_geometry() const;
  [[nodiscard]] bool has_device_distances() const {
    return farthest_m || !link_budget.distances_m.empty();
  }
  /// True if the emulated fading is drawn independently for each round.
  [[nodiscard]] bool has_block_fading() const {
    return !trace.path && channel.fading.kind != emulator::FadingKind::none &&
           channel.fading.doppler_hz == 0;
  }
  [[nodiscard]] int get_max_devices() const;
  [[nodiscard]] bool uses_free_clocks() const {
    return channel.clock.source == emulator::ClockSource::free;
  }
  /// True if gradients are transmitted as IQ samples.
  [[nodiscard]] bool uses_iq_samples() const {
    return get_link_kind() == LinkKind::loopback || uses_hardware_driver();
  }
  [[nodiscard]] bool uses_ideal_timer() const { return timer_scheme == kIdealTimerName; }
  [[nodiscard]] bool uses_backoff() const {
    return timer_scheme == "backoff" &&
           get_required_feedback(power.scheme) == control::RequiredFeedback::least;
  }
  [[nodiscard]] bool uses_digital_uplink() const {
    return uplink == Uplink::digital && !is_error_free();
  }
  /// True if fading and RIS paths are applied to the devices' samples in software.
  [[nodiscard]] bool uses_software_fading() const {
    return uses_iq_samples() && ris.fallback.value_or(false);
  }
  [[nodiscard]] bool uses_in_band_downlink() const {
    return uses_iq_samples() && downlink == Downlink::in_band;
  }
  /// True if gradients are transmitted through a real-time driver, with real or virtual radios.
  [[nodiscard]] bool uses_hardware_driver() const { return get_link_kind() == LinkKind::radio; }
  /// True if no real radio is used.
  [[nodiscard]] bool is_emulated() const;

  /// The testbed and the data do not depend on the trial index.
  [[nodiscard]] Seed get_root_seed() const { return Seed(static_cast<std::uint64_t>(seed)); }
  [[nodiscard]] Seed get_testbed_seed() const { return get_root_seed().derive_seed("bench"); }
  [[nodiscard]] Seed get_trial_seed(int trial) const {
    return get_root_seed().derive_seed("trial").derive_seed(trial);
  }
};

/// Derives the "auto" values that config.toml stores, except the learning rate, which may depend on
/// the task's data. The other "auto" values stay unset, and their modules apply the defaults.
/// Throws InputError for an invalid combination of settings.
void resolve_settings(Settings& settings);

}  // namespace airsum::config
