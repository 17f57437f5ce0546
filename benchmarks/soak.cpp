// Runs 100,000 loopback rounds, or --rounds N, and corrupts a burst or a capture in a quarter of
// them. Each such round that is applied is repeated on a reference fixture with the same fading and
// no fault or interference. Exits with 1 if a corrupted round was applied, the heap grew, or the
// run was inconclusive because faults did not trigger or rounds were dropped.

#include <fmt/core.h>
#include <malloc.h>

#include <set>

#include "core/threading/parallel.hpp"
#include "tests/support/protocol_fixture.hpp"

namespace airsum::benchmarks {
namespace {

using test::ProtocolFixture;
using Burst = std::vector<Sample>;

/// A round is corrupted if its NMSE exceeds both the reference's by kMaxDegradationDb and
/// kNegligibleNmseDb. Under Doppler a reference fixture would see another channel, so the reference
/// is the round's own estimate.
constexpr double kMaxDegradationDb = 6;
constexpr double kNegligibleNmseDb = -20;

/// Arms one fault with a random type, magnitude, node and time.
class RandomFaultInjector {
 public:
  RandomFaultInjector(ProtocolFixture& fixture, const config::Settings& settings)
      : fixture_(fixture), device_count_(settings.devices) {}

  static constexpr int kFaultTypeCount = 10;

  const char* triggered_fault = nullptr;

  /// Selects one of as many bursts or captures as the node has had in a mean round.
  void arm_fault(int completed_round_count) {
    test::FaultInjectingRadio& radio = fixture_.get_radio(draw_index(device_count_ + 1));
    const int fault_type = draw_index(kFaultTypeCount);
    countdown_ = draw_index(ceil_div(fault_type < 7 ? radio.send_count : radio.capture_count,
                                     std::max(completed_round_count, 1)));
    if (fault_type < 7) {
      radio.on_send = [this, fault_type, &radio](Tick& start, Burst& burst) {
        if (countdown_-- == 0) triggered_fault = corrupt_burst(fault_type, radio, start, burst);
      };
    } else {
      radio.on_capture = [this, fault_type](std::span<Sample> samples) {
        if (countdown_-- != 0) return hw::Fault::none;
        triggered_fault =
            std::array{"overflow", "wideband interference", "narrowband interference"}.at(
                fault_type - 7);
        const std::span part = draw_subspan(samples);
        if (fault_type == 7) std::ranges::fill(part, Sample());
        if (fault_type > 7)
          add_interference(part, test::compute_sample_power(samples), fault_type == 9);
        return fault_type == 7 ? hw::Fault::overflow : hw::Fault::none;
      };
    }
  }

  void disarm_fault() {
    triggered_fault = nullptr;
    for (int node_id = 0; node_id <= device_count_; ++node_id) {
      fixture_.get_radio(node_id).on_send = nullptr;
      fixture_.get_radio(node_id).on_capture = nullptr;
    }
  }

  int draw_index(std::size_t count) {
    return static_cast<int>(random_.draw_uniform() * static_cast<double>(count));
  }

 private:
  std::span<Sample> draw_subspan(std::span<Sample> samples) {
    samples = samples.subspan(draw_index(samples.size()));
    return samples.first(1 + draw_index(samples.size()));
  }

  /// The interference-to-signal ratio is uniform from -20 to 10 dB.
  void add_interference(std::span<Sample> samples, double power, bool is_narrowband) {
    const double amplitude = std::sqrt(power) * db_to_amplitude(30 * random_.draw_uniform() - 20);
    if (is_narrowband) {
      return test::add_gfsk_interferer(samples, amplitude, 0.7 * random_.draw_uniform() - 0.35,
                                       Seed(random_()));
    }
    for (Sample& sample : samples) sample += Sample(amplitude * random_.draw_complex_normal());
  }

  const char* corrupt_burst(int fault_type, test::FaultInjectingRadio& radio, Tick& start,
                            Burst& burst) {
    const std::span tail = std::span(burst).subspan(draw_index(burst.size()));
    switch (fault_type) {
      case 0:
        burst.clear();
        return "lost burst";
      case 1:
        std::fill(burst.data(), tail.data(), Sample());
        return "truncated start";
      case 2:
        std::ranges::fill(tail, Sample());
        return "truncated end";
      case 3:
        start += 1 + draw_index(draw_index(2) == 0 ? 4 : 300);
        return "late burst";
      case 4:
        dsp::rotate_phase(tail, random_.draw_uniform(), 0);
        return "phase jump";
      case 5:
        scale_values(as_interleaved_floats(tail),
                     static_cast<float>(db_to_amplitude(12 * random_.draw_uniform() - 6)));
        return "gain step";
      default:
        std::ranges::fill(draw_subspan(burst), Sample());
        radio.injected_tx_fault = hw::Fault::underflow;
        return "underflow";
    }
  }

  ProtocolFixture& fixture_;
  int device_count_;
  int countdown_ = 0;
  Random random_{Seed(1)};
};

/// Returns whether `result` has a lost frame that the testbed's own Wi-Fi or
/// Doppler does not explain.
bool has_unexplained_frame_loss(const protocol::RoundResult& result, bool has_wifi,
                                bool has_doppler) {
  const auto is_unexplained = [&](protocol::AttemptFailure failure) {
    using enum protocol::FailureCause;
    // The devices hear the Wi-Fi too.
    return !(has_wifi && (failure.cause == interference || failure.cause == missed_grant)) &&
           !(has_doppler && failure.cause == doppler);
  };
  return std::ranges::any_of(result.frame_failures, is_unexplained);
}

struct RoundCounts {
  int fault_count = 0;
  int detected_count = 0;
  int false_alarm_count = 0;
  int lost_frame_round_count = 0;
  int dropped_count = 0;

  void add_round(const protocol::RoundResult& result, bool has_fault, bool has_unexplained_loss) {
    dropped_count += result.is_usable ? 0 : 1;
    if (has_fault) {
      ++fault_count;
      detected_count += result.failures.empty() && result.frame_failures.empty() ? 0 : 1;
    } else {
      false_alarm_count += result.failures.empty() ? 0 : 1;
      lost_frame_round_count += has_unexplained_loss ? 1 : 0;
    }
  }

  /// About 23% of the rounds get a fault, many of which cost a frame or an attempt.
  [[nodiscard]] bool is_conclusive(int round_count) const {
    return fault_count > round_count / 10 && detected_count > fault_count / 3 &&
           dropped_count + false_alarm_count <= round_count / 100 &&
           lost_frame_round_count <= round_count / 50;
  }
};

bool run_soak_case(const char* name, config::Settings settings, int round_count) {
  settings.protocol.value_count = 14'000;  // Two frames with the real mapping
  ProtocolFixture fixture(settings);
  const bool has_doppler = settings.channel.fading.is_time_varying();
  const bool has_wifi =
      std::exchange(settings.channel.interference.kind, emulator::InterferenceKind::none) ==
      emulator::InterferenceKind::wifi;
  ProtocolFixture reference_fixture(settings);
  RandomFaultInjector injector(fixture, settings);
  std::vector<std::vector<Buffer<float>>> gradients(7);
  for (std::uint64_t seed = 0; auto& rows : gradients)
    rows = test::make_gaussian_rows(settings.devices, settings.protocol.value_count, ++seed);

  RoundCounts counts;
  int undetected_count = 0;
  std::set<std::string_view> triggered_faults;
  std::array<double, 2> heap_mb{};
  for (int round = 1; round <= round_count; ++round) {
    if (injector.draw_index(4) == 0) injector.arm_fault(round - 1);
    const auto& rows = gradients[round % gradients.size()];
    const protocol::RoundResult result = fixture.run_round(rows);
    const bool has_fault = injector.triggered_fault != nullptr;
    if (has_fault) triggered_faults.insert(injector.triggered_fault);
    counts.add_round(result, has_fault, has_unexplained_frame_loss(result, has_wifi, has_doppler));

    std::optional<double> reference_db;
    const bool is_checked = result.is_usable && (has_fault || has_wifi);
    if (is_checked && has_doppler) {
      reference_db = power_to_db(result.estimated_nmse.value_or(0));
    } else if (!is_checked) {
      reference_fixture.skip_round();
    } else if (reference_fixture.run_round(rows).is_usable) {
      reference_db = reference_fixture.compute_nmse_db();
    }
    if (reference_db && !(fixture.compute_nmse_db() <=
                          std::max(*reference_db + kMaxDegradationDb, kNegligibleNmseDb))) {
      ++undetected_count;
      fmt::print(stderr, "Round {} with {}: {:.1f} dB against {:.1f}, estimated {:.1f}\n", round,
                 has_fault ? injector.triggered_fault : "Wi-Fi", fixture.compute_nmse_db(),
                 *reference_db, power_to_db(result.estimated_nmse.value_or(NAN)));
    }
    injector.disarm_fault();
    const struct mallinfo2 usage = ::mallinfo2();
    heap_mb.at(2 * round <= round_count ? 0 : 1) =
        static_cast<double>(usage.uordblks + usage.hblkhd) / 1e6;
  }
  fmt::print("| {} | {} | {} | {} | {} | {}, {} | {} | {:.1f}, {:.1f} |\n", name, round_count,
             counts.fault_count, counts.detected_count, undetected_count, counts.false_alarm_count,
             counts.lost_frame_round_count, counts.dropped_count, heap_mb[0], heap_mb[1]);
  std::fflush(stdout);
  const bool is_conclusive = triggered_faults.size() == RandomFaultInjector::kFaultTypeCount &&
                             counts.is_conclusive(round_count);
  return is_conclusive && undetected_count == 0 && heap_mb[1] < heap_mb[0] + 2;
}

bool run_all_soak_cases(int round_count) {
  fmt::print(
      "| Case | Rounds | Faults | Detected | Corrupted and applied | False alarms: attempts, "
      "frames | "
      "Dropped | Heap MB: halfway, at the end |\n"
      "|---|---|---|---|---|---|---|---|\n");
  std::array cases{
      ProtocolFixture::make_awgn_settings(),   ProtocolFixture::make_awgn_settings(),
      ProtocolFixture::make_awgn_settings(10), ProtocolFixture::make_awgn_settings(),
      ProtocolFixture::make_awgn_settings(),   ProtocolFixture::make_fading_settings(5),
      ProtocolFixture::make_awgn_settings()};
  cases[1].channel.fading.kind = cases[2].channel.fading.kind = emulator::FadingKind::rayleigh;
  cases[3].protocol.mapping = phy::Mapping::iq;
  cases[4].channel.clock.source = emulator::ClockSource::free;
  cases[6].channel.interference.kind = emulator::InterferenceKind::wifi;
  bool has_passed = true;
  for (std::size_t index = 0;
       const char* name : {"20 dB", "Rayleigh, 20 dB", "Rayleigh, 10 dB", "`iq`, 20 dB",
                           "Free clocks, 20 dB", "Rayleigh, 5 Hz, 20 dB", "Wi-Fi, 20 dB"}) {
    has_passed =
        run_soak_case(name, cases.at(index++), round_count / static_cast<int>(cases.size())) &&
        has_passed;
  }
  return has_passed;
}

}  // namespace
}  // namespace airsum::benchmarks

int main(int argc, char** argv) {
  bool has_passed = false;
  airsum::run_with_threads(1, [&] {
    has_passed = airsum::benchmarks::run_all_soak_cases(argc == 3 ? std::stoi(argv[2]) : 100'000);
  });
  return has_passed ? 0 : 1;
}
