// Each test injects one fault. The round must name it, and return a mean that is as good as without
// it.

#include <gtest/gtest.h>

#include "tests/support/round_statistics.hpp"

namespace airsum::protocol {
namespace {

using namespace test;
using Burst = std::vector<Sample>;

constexpr std::size_t kSymbolTicks = phy::kDefaultNumerology.get_symbol_length();
constexpr std::size_t kPeriodTicks = phy::kDefaultNumerology.get_fft_size();

// These identify a burst or a capture of 4 devices at 20 dB by its sample count.

bool is_data_size(std::size_t size) {
  return size % kSymbolTicks == 0 && size >= 20 * kSymbolTicks;
}
/// The uplink part of a frame without data: one pilot symbol and one timer symbol.
bool is_timer_burst_size(std::size_t size) { return size == 2 * kSymbolTicks; }
/// A sounding has 4 chips, each with a window of 2 periods and a guard of 1.
bool is_sounding_burst_size(std::size_t size) { return size == 12 * kPeriodTicks; }
bool is_sounding_window_size(std::size_t size) { return size == 2 * kPeriodTicks; }
/// At a device: the pilot of a grant, or its packet.
bool is_grant_capture_size(std::size_t size) { return size == kPeriodTicks; }

class Faults : public testing::Test {
 protected:
  using SizePredicate = bool (*)(std::size_t);

  /// The noise limit of 4 devices at 20 dB is -29 dB.
  static constexpr double kMaxNmseDb = -28;

  // The first round finds the receive gain and the slot window.
  void SetUp() override { ASSERT_TRUE(fixture_.run_round().is_usable); }

  /// Corrupts the burst that follows `skip_count` others for which `has_size` is true.
  void corrupt_burst(int node_id, SizePredicate has_size, int skip_count,
                     const std::function<void(Tick&, Burst&)>& corrupt) {
    fixture_.get_radio(node_id).on_send = [=, this](Tick& start, Burst& burst) mutable {
      if (!has_size(burst.size()) || skip_count-- != 0) return;
      has_fired_ = true;
      corrupt(start, burst);
    };
  }

  /// The same for a capture, which then reports `fault`.
  void corrupt_capture(int node_id, SizePredicate has_size, int skip_count,
                       const std::function<void(std::span<Sample>)>& corrupt,
                       hw::Fault fault = hw::Fault::none) {
    fixture_.get_radio(node_id).on_capture = [=, this](std::span<Sample> samples) mutable {
      if (!has_size(samples.size()) || skip_count-- != 0) return hw::Fault::none;
      has_fired_ = true;
      corrupt(samples);
      return fault;
    };
  }

  RoundResult run_faulty_round(double max_nmse_db = kMaxNmseDb) {
    RoundResult result = rows_.empty() ? fixture_.run_round() : fixture_.run_round(rows_);
    EXPECT_TRUE(std::exchange(has_fired_, false));
    EXPECT_TRUE(result.is_usable) << format_failures(result.failures);
    EXPECT_LT(result.is_usable ? fixture_.compute_nmse_db() : 0, max_nmse_db);
    return result;
  }

  RoundResult expect_frame_loss(AttemptFailure expected, double max_nmse_db = kMaxNmseDb) {
    RoundResult result = run_faulty_round(max_nmse_db);
    EXPECT_EQ(format_failures(result.failures), "");
    EXPECT_EQ(format_failures(result.frame_failures), format_failure(expected));
    return result;
  }

  RoundResult expect_failed_attempt(AttemptFailure expected) {
    RoundResult result = run_faulty_round();
    EXPECT_EQ(format_failures(result.failures), format_failure(expected));
    return result;
  }

  ProtocolFixture fixture_{ProtocolFixture::make_awgn_settings()};
  std::vector<Buffer<float>> rows_;  ///< Empty for Gaussian rows of equal power
  bool has_fired_ = false;
};

TEST_F(Faults, MissingFrame) {
  corrupt_burst(2, is_data_size, 1, [](Tick& /*start*/, Burst& burst) { burst.clear(); });
  const RoundResult result = expect_frame_loss({2, FailureCause::check_failed});
  EXPECT_GT(result.retransmitted_fraction, 0.1);
  EXPECT_LT(result.retransmitted_fraction, 0.4);
}

TEST_F(Faults, TruncatedBurstStartWithoutRadioFault) {
  // A pilot and a timer may precede the reference symbol.
  corrupt_burst(1, is_data_size, 0, [](Tick& /*start*/, Burst& burst) {
    std::fill_n(burst.begin(), 4 * kSymbolTicks, Sample());
  });
  expect_frame_loss({1, FailureCause::check_failed});
}

TEST_F(Faults, FrameOneSampleLate) {
  corrupt_burst(4, is_data_size, 2, [](Tick& start, Burst& /*burst*/) { ++start; });
  expect_frame_loss({4, FailureCause::check_failed});
}

TEST_F(Faults, FrameWithPhaseErrorInItsPilot) {
  corrupt_burst(3, is_data_size, 0,
                [](Tick& /*start*/, Burst& burst) { dsp::rotate_phase(burst, 0.25, 0); });
  expect_frame_loss({3, FailureCause::phase_error});
}

TEST_F(Faults, PhaseStepWithinFrame) {
  corrupt_burst(3, is_data_size, 2, [](Tick& /*start*/, Burst& burst) {
    for (Sample& sample : std::span(burst).subspan(15 * kSymbolTicks)) sample *= Sample(0, 1);
  });
  expect_frame_loss({3, FailureCause::phase_error});
}

TEST_F(Faults, SoundingWithGainError) {
  corrupt_burst(2, is_sounding_burst_size, 0, [](Tick& /*start*/, Burst& burst) {
    scale_values(as_interleaved_floats(burst), 0.6F);
  });
  // The first pilot replaces the sounding before any data is sent.
  EXPECT_EQ(run_faulty_round().retransmitted_fraction, 0);
}

TEST_F(Faults, SoundingWithTruncatedStart) {
  corrupt_burst(2, is_sounding_burst_size, 0,
                [](Tick& /*start*/, Burst& burst) { std::fill_n(burst.begin(), 400, Sample()); });
  EXPECT_EQ(run_faulty_round().retransmitted_fraction, 0);
}

TEST(FaultsAtLowSnr, DelayOfOneFftPeriodIsRejected) {
  auto settings = ProtocolFixture::make_awgn_settings(-12);
  settings.backhaul.min_devices = settings.devices;
  ProtocolFixture fixture(settings);
  fixture.get_radio(2).on_send = [](Tick& start, Burst& /*burst*/) {
    start += phy::kDefaultNumerology.get_fft_size();
  };
  for (int round = 0; round < 3; ++round) EXPECT_FALSE(fixture.run_round().is_usable);
}

TEST_F(Faults, UnderflowReportedOnlyByRadio) {
  corrupt_burst(3, is_data_size, 0, [&](Tick& /*start*/, Burst& burst) {
    std::fill_n(burst.begin() + 8 * kSymbolTicks, 8 * kSymbolTicks, Sample());
    fixture_.get_radio(3).injected_tx_fault = hw::Fault::underflow;
  });
  expect_failed_attempt({3, FailureCause::underflow});
}

TEST(FaultsOnASharedReference, CarrierOffsetIsNamedWithItsNode) {
  for (const int node_id : {0, 2}) {
    for (const double offset_hz : {70, 100, 135}) {
      auto settings = ProtocolFixture::make_awgn_settings();
      settings.devices = settings.backhaul.min_devices = 2;
      settings.protocol.value_count = 600;
      settings.channel.sample_rate = 5e5;
      settings.radio.lead_ms = 8;
      ProtocolFixture fixture(settings);
      ASSERT_TRUE(fixture.run_round().is_usable);
      fixture.get_radio(node_id).cfo_cycles_per_tick = offset_hz / settings.channel.sample_rate;
      const RoundResult result = fixture.run_round();
      ASSERT_FALSE(result.is_usable) << node_id << ", " << offset_hz;
      for (const AttemptFailure failure : result.failures)
        EXPECT_EQ(format_failure(failure), format_failure({node_id, FailureCause::phase_error}))
            << offset_hz;
    }
  }
}

TEST(FaultsInALongRound, AttemptResumesAfterALateBurst) {
  auto settings = ProtocolFixture::make_awgn_settings();
  settings.channel.sample_rate = 2e6;
  settings.protocol.value_count = 400'000;
  constexpr Tick kPayloadTicks = 2000 * kSymbolTicks;  // 288 ms
  ProtocolFixture fixture(settings);
  Tick data_ticks = 0;
  bool has_fired = false;
  fixture.get_radio(2).on_send = [&](Tick& start, Burst& burst) {
    data_ticks += is_data_size(burst.size()) ? std::ssize(burst) : 0;
    // The simulated radio reports a burst whose start has passed.
    if (data_ticks > kPayloadTicks * 3 / 4 && !std::exchange(has_fired, true))
      start = fixture.get_radio(2).get_time_ticks() - 1;
  };
  const RoundResult result = fixture.run_round();
  EXPECT_TRUE(has_fired);
  EXPECT_EQ(format_failures(result.failures), format_failure({2, FailureCause::late_burst}));
  ASSERT_TRUE(result.is_usable);
  EXPECT_LT(fixture.compute_nmse_db(), -28);
  // A restart would send 1.75 payloads. Only the 20 ms before the fault are discarded.
  EXPECT_LT(data_ticks, kPayloadTicks * 13 / 10);
}

TEST_F(Faults, GrantMissedByOneDevice) {
  corrupt_capture(2, is_grant_capture_size, 1,
                  [](std::span<Sample> samples) { std::ranges::reverse(samples); });
  expect_frame_loss({2, FailureCause::missed_grant});
}

TEST_F(Faults, OverflowAtServerInData) {
  corrupt_capture(0, is_data_size, 2, [](std::span<Sample> /*samples*/) {}, hw::Fault::overflow);
  EXPECT_LT(expect_failed_attempt({0, FailureCause::overflow}).retransmitted_fraction, 0.6);
}

TEST_F(Faults, OverflowAtServerInTimer) {
  // The first two captures of one symbol are the pilot and the timer.
  corrupt_capture(
      0, [](std::size_t size) { return size == kSymbolTicks; }, 1,
      [](std::span<Sample> /*samples*/) {}, hw::Fault::overflow);
  EXPECT_EQ(format_failures(expect_failed_attempt({0, FailureCause::overflow}).frame_failures), "");
}

TEST_F(Faults, SaturatedPayload) {
  corrupt_capture(0, is_data_size, 0, [](std::span<Sample> samples) {
    for (float& value : as_interleaved_floats(samples)) value = std::clamp(20 * value, -1.0F, 1.0F);
  });
  expect_frame_loss({0, FailureCause::saturated});
}

TEST_F(Faults, InterferenceBetweenReferenceBlocks) {
  corrupt_capture(0, is_data_size, 0, [](std::span<Sample> samples) {
    add_scaled(as_interleaved_floats(samples.subspan(3000, 2000)), make_gaussian_vector(4000, 1),
               static_cast<float>(std::sqrt(compute_sample_power(samples)) / 3));
  });
  // Only the 8 symbols that were hit are sent again, in a frame of at least 24.
  EXPECT_LE(expect_frame_loss({0, FailureCause::interference}).retransmitted_fraction, 0.17);
}

TEST_F(Faults, NarrowbandInterferenceBetweenReferenceBlocks) {
  for (const double frequency : {-0.3, -0.1, 0.02, 0.25}) {
    SCOPED_TRACE(frequency);
    corrupt_capture(0, is_data_size, 0, [=](std::span<Sample> samples) {
      add_gfsk_interferer(samples.subspan(2000, 3660), std::sqrt(compute_sample_power(samples)) / 3,
                          frequency, Seed(1));
    });
    expect_frame_loss({0, FailureCause::interference});
  }
}

TEST_F(Faults, NarrowbandInterferenceOnSoundingIsRetriedOrNegligible) {
  for (int case_index = 0; case_index < 40; ++case_index) {
    SCOPED_TRACE(case_index);
    corrupt_capture(0, is_sounding_window_size, 1, [=](std::span<Sample> samples) {
      add_gfsk_interferer(samples.first(case_index % 2 == 0 ? 300 : 140),
                          (1 + case_index % 3) * std::sqrt(compute_sample_power(samples)),
                          0.017 * case_index - 0.34, Seed(case_index));
    });
    run_faulty_round(-21);
  }
}

TEST(FaultsAtHighSnr, CancellingSparseRowsAreNotClassifiedAsInterference) {
  for (const std::size_t value_count : {900, 3000, 30'000}) {
    auto settings = ProtocolFixture::make_awgn_settings(50);
    settings.channel.fading = {.delay_spread_ns = 200};
    settings.protocol.value_count = value_count;
    ProtocolFixture fixture(settings);
    for (int round = 0; round < 20; ++round) {
      std::vector rows(4, Buffer<float>(value_count, 0));
      for (int row_index = 0; row_index < 4; ++row_index)
        rows[row_index][round] = row_index % 2 == 0 ? 1 : -1;
      const RoundResult result = fixture.run_round(rows);
      for (const auto& failures : {result.failures, result.frame_failures}) {
        EXPECT_EQ(std::ranges::count(failures, FailureCause::interference, &AttemptFailure::cause),
                  0)
            << value_count << " values, round " << round;
      }
    }
  }
}

TEST_F(Faults, InterferenceOnTheTimer) {
  corrupt_burst(1, is_timer_burst_size, 0, [](Tick& /*start*/, Burst& burst) {
    const std::span timer = as_interleaved_floats(std::span(burst).last(kSymbolTicks));
    add_scaled(timer, make_gaussian_vector(timer.size(), 1), 0.3F);
  });
  expect_frame_loss({0, FailureCause::interference});
}

TEST_F(Faults, TimerShiftedToEarlierSlot) {
  // A cyclic shift of 32 ticks is 25 slots, or 6 dB. The device's own slot is the other candidate.
  double max_retransmitted_fraction = 0;
  for (const double phase_cycles : {0.0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875}) {
    for (const int shift : {32, 256 - 32}) {
      SCOPED_TRACE(testing::Message() << phase_cycles << " cycles, " << shift << " ticks");
      corrupt_burst(1, is_timer_burst_size, 0, [=](Tick& /*start*/, Burst& burst) {
        const std::span period = std::span(burst).last(kPeriodTicks);
        std::ranges::rotate(period, period.begin() + shift);
        dsp::rotate_phase(period, phase_cycles, 0);
        std::ranges::copy(period.last(kSymbolTicks - kPeriodTicks), &burst[kSymbolTicks]);
      });
      max_retransmitted_fraction =
          std::max(max_retransmitted_fraction, run_faulty_round(-25).retransmitted_fraction);
    }
  }
  // The next timer corrects the level, and the symbols that were sent at the wrong one are
  // repeated.
  EXPECT_GT(max_retransmitted_fraction, 0);
}

TEST_F(Faults, MissingTimerOfWeakestDevice) {
  rows_ = make_gaussian_rows(4, 30'000, 9);
  scale_values(rows_[0], 2);
  ASSERT_TRUE(fixture_.run_round(rows_).is_usable);
  const double fault_free_nmse_db = fixture_.compute_nmse_db();
  corrupt_burst(1, is_timer_burst_size, 0,
                [](Tick& /*start*/, Burst& burst) { burst.resize(kSymbolTicks); });
  expect_frame_loss({1, FailureCause::clipped}, fault_free_nmse_db + 1);
}

}  // namespace
}  // namespace airsum::protocol
