// Measures the CPU time from a capture to the burst that depends on it, on loopback and excluding
// the emulator. --rounds N sets the round count. Exits with 1 if that path allocates, or if the
// rounds do not return the mean.

#include <fmt/core.h>

#include <atomic>

#include "benchmarks/clock.hpp"
#include "core/threading/parallel.hpp"
#include "tests/support/protocol_fixture.hpp"

namespace {

/// Atomic, or the compiler would assume that `new` does not modify it.
std::atomic<std::size_t> allocation_count = 0;

}  // namespace

// glibc lets a program replace these, and everything else calls them.
// NOLINTBEGIN
extern "C" void* __libc_malloc(std::size_t);
extern "C" void* __libc_memalign(std::size_t, std::size_t);

extern "C" [[gnu::visibility("default")]] void* malloc(std::size_t bytes) noexcept {
  ++allocation_count;
  return __libc_malloc(bytes);
}

extern "C" [[gnu::visibility("default")]] int posix_memalign(void** memory, std::size_t alignment,
                                                             std::size_t bytes) noexcept {
  ++allocation_count;
  *memory = __libc_memalign(alignment, bytes);
  return *memory == nullptr ? ENOMEM : 0;
}
// NOLINTEND

namespace airsum::benchmarks {
namespace {

/// All nodes run on one thread, so the time since the last capture or command belongs to the node
/// that transmits next.
struct TurnaroundTimer {
  std::array<std::vector<double>, 2> latencies_s;  ///< By role: 0 is the server, 1 the devices
  std::size_t timed_allocation_count = 0;
  std::optional<std::size_t> active_role;  ///< Role whose interval is open
  double start_s = 0;
  double command_sent_s = 0;  ///< When the server last sent a command
  std::size_t start_allocation_count = 0;

  /// Frames are pipelined, so other captures may precede the response to this interval's.
  bool is_pipelined = false;

  void start_interval(std::size_t role, bool is_in_frame) {
    active_role = role;
    is_pipelined = is_in_frame;
    start_allocation_count = allocation_count;
    start_s = get_thread_cpu_seconds();
  }

  /// Call it before an open interval is replaced.
  void count_pipelined_allocations() {
    if (active_role && is_pipelined)
      timed_allocation_count +=
          allocation_count - std::exchange(start_allocation_count, allocation_count);
  }

  void stop_interval(std::size_t role, double now_s = get_thread_cpu_seconds()) {
    if (std::exchange(active_role, std::nullopt) != role) return;
    timed_allocation_count += allocation_count - start_allocation_count;
    latencies_s.at(role).push_back(now_s - start_s);
  }
};

class TimedRadio final : public hw::RadioDecorator {
 public:
  TimedRadio(hw::Radio& radio, TurnaroundTimer& timer, std::size_t role)
      : RadioDecorator(radio), timer_(timer), role_(role) {}

  hw::FaultEvent capture_ports(Tick start, hw::PortBuffers ports) override {
    timer_.count_pipelined_allocations();
    const hw::FaultEvent fault = RadioDecorator::capture_ports(start, ports);
    // The server captures a sounding in FFT periods, and a frame in whole symbols.
    timer_.start_interval(
        role_, role_ == 1 || ports.front().size() % phy::kDefaultNumerology.get_fft_size() != 0);
    return fault;
  }

  void send(Tick start, std::span<const Sample> burst, bool is_continued) override {
    timer_.stop_interval(role_);
    RadioDecorator::send(start, burst, is_continued);
  }

  /// The backhaul time-stamps each command with the server's clock.
  Tick get_time_ticks() override {
    if (role_ == 0 && timer_.active_role == 0) timer_.command_sent_s = get_thread_cpu_seconds();
    return RadioDecorator::get_time_ticks();
  }

  /// The server responds to a capture with a frame command, and a device first waits for its
  /// time stamp.
  void wait_until(Tick tick) override {
    RadioDecorator::wait_until(tick);
    if (role_ == 0 || timer_.active_role == 1) return;
    if (timer_.command_sent_s > timer_.start_s) timer_.stop_interval(0, timer_.command_sent_s);
    timer_.count_pipelined_allocations();
    timer_.start_interval(1, true);
  }

  /// The attempt has ended, so no burst follows.
  hw::FaultEvent finish_bursts() override {
    timer_.active_role.reset();
    return RadioDecorator::finish_bursts();
  }

 private:
  TurnaroundTimer& timer_;
  std::size_t role_;
};

struct LatencyCase {
  int device_count;
  std::size_t model_size;
  bool has_fading = false;  ///< Rayleigh fading at 10 dB, so that some signals are long
  bool has_free_clocks = false;
  double doppler_hz = 0;
  control::Scheme scheme = control::Scheme::cda_f;
};

/// Returns true if the rounds were valid and no timed interval allocated.
bool measure_case(const LatencyCase& test_case, int round_count) {
  const auto [device_count, model_size, has_fading, has_free_clocks, doppler_hz, scheme] =
      test_case;
  constexpr int kWarmupRoundCount = 5;
  config::Settings settings = test::ProtocolFixture::make_awgn_settings(has_fading ? 10 : 20);
  if (has_fading) settings.channel.fading.kind = emulator::FadingKind::rayleigh;
  if (has_free_clocks) settings.channel.clock.source = emulator::ClockSource::free;
  settings.doppler_hz = settings.channel.fading.doppler_hz = doppler_hz;
  settings.power.scheme = scheme;
  settings.devices = device_count;
  settings.protocol.value_count = model_size;
  test::FaultInjectingTestbed testbed(settings);
  TurnaroundTimer timer;
  std::deque<TimedRadio> timed_radios;
  std::vector<hw::Radio*> radios;
  for (hw::Radio* radio : testbed.get_radios())
    radios.push_back(&timed_radios.emplace_back(*radio, timer, radios.empty() ? 0 : 1));
  std::vector<Buffer<float>> gradients;
  runtime::InProcessNetwork network(test::ProtocolFixture::make_protocol_settings(settings), radios,
                                    testbed.make_tick_converter(), std::nullopt,
                                    test::make_row_callback(gradients));
  const std::vector rows = test::make_gaussian_rows(device_count, model_size, 1);
  Buffer<float> mean;
  Buffer<float> true_mean;
  compute_row_mean(std::vector<RowView>(rows.begin(), rows.end()), true_mean);
  int valid_count = 0;
  for (int round = 1; round <= kWarmupRoundCount + round_count; ++round) {
    if (round == kWarmupRoundCount + 1) timer = {};
    gradients = rows;
    testbed.get_emulator().set_epoch(round);
    network.broadcast_model(1, round, {});
    const bool is_usable = network.aggregate_gradients(round, mean).is_usable;
    // Under Rayleigh fading at 10 dB the error's median is near -10 dB, and it has a long tail.
    valid_count +=
        is_usable && test::compute_nmse_db(mean, true_mean) < (has_fading ? -3 : -15) ? 1 : 0;
    timer.active_role.reset();
  }
  fmt::print("| {} x {}{}{}{}{} ", device_count, model_size,
             has_fading ? ", Rayleigh at 10 dB" : "", has_free_clocks ? ", free clocks" : "",
             doppler_hz > 0 ? fmt::format(", {} Hz", doppler_hz) : "",
             scheme == control::Scheme::cda_f
                 ? ""
                 : fmt::format(", `{}`", control::get_scheme_name(scheme)));
  for (std::vector<double>& latencies_s : timer.latencies_s) {
    if (std::ssize(latencies_s) < round_count) return false;
    std::ranges::sort(latencies_s);
    fmt::print("| {:.0f}, {:.0f} ", 1e6 * latencies_s[latencies_s.size() / 2],
               1e6 * latencies_s[latencies_s.size() * 999 / 1000]);
  }
  fmt::print("| {} |\n", timer.timed_allocation_count);
  return timer.timed_allocation_count == 0 &&
         valid_count >= (has_fading ? 0.8 : 1) * (kWarmupRoundCount + round_count);
}

}  // namespace
}  // namespace airsum::benchmarks

int main(int argc, char** argv) {
  const int round_count = argc == 3 ? std::stoi(argv[2]) : 2000;
  fmt::print(
      "| Devices x values | Server, us: median, 99.9th percentile | Device | Allocations "
      "|\n|---|---|---|---|\n");
  bool has_passed = true;
  airsum::run_with_threads(1, [&] {
    for (const airsum::benchmarks::LatencyCase& test_case :
         {airsum::benchmarks::LatencyCase{2, 10},
          {5, 30'000},
          {8, 100'000},
          {16, 7850},
          {32, 7850},
          {64, 7850},
          {8, 7850, true},
          {8, 7850, true, true},
          {8, 7850, true, false, 5},
          {8, 7850, false, false, 0, airsum::control::Scheme::sci}}) {
      has_passed = airsum::benchmarks::measure_case(test_case, round_count) && has_passed;
    }
  });
  return has_passed ? 0 : 1;
}
