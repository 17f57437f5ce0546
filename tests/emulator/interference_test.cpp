// Interference, measured from the samples of a node that receives no burst.

#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "core/threading/parallel.hpp"
#include "emulator/interference/recording.hpp"
#include "tests/support/channel_fixture.hpp"

namespace airsum::emulator {
namespace {

using namespace test;

/// At 60 dB the noise is negligible, so the edges of a burst are exact.
ChannelSettings make_interfered_channel(InterferenceKind kind, double sample_rate,
                                        double duty_cycle = 0.05, double inr_db = 60) {
  ChannelSettings settings = make_ideal_channel();
  settings.sample_rate = sample_rate;
  settings.interference = {kind, inr_db, duty_cycle};
  return settings;
}

/// Returns samples that are scaled to unit noise power.
std::vector<Sample> capture_interference(ChannelFixture& fixture, int node_id, Tick start,
                                         std::size_t count) {
  constexpr double kGainDb = 30;
  fixture.channel_emulator.get_front_end(node_id).set_rx_gain_db(kGainDb);
  std::vector<Sample> samples(count);
  fixture.channel_emulator.receive(node_id, start, {}, samples);
  scale_values(as_interleaved_floats(samples),
               static_cast<float>(db_to_amplitude(-FrontEnd::get_noise_dbfs(kGainDb))));
  return samples;
}

using SampleRuns = std::vector<std::span<const Sample>>;

/// Finds the runs of samples 13 dB above the noise, ignoring gaps of up to 3 samples.
SampleRuns find_bursts(std::span<const Sample> samples) {
  SampleRuns bursts;
  for (const Sample& sample : samples) {
    if (std::norm(sample) < 20) continue;
    if (bursts.empty() || &sample - &bursts.back().back() > 4) bursts.emplace_back(&sample, 1);
    bursts.back() = {bursts.back().data(), &sample + 1};
  }
  return bursts;
}

double compute_lag_correlation(std::span<const Sample> samples, std::size_t lag) {
  std::complex<double> sum;
  for (std::size_t n = lag; n < samples.size(); ++n)
    sum += samples[n] * std::conj(samples[n - lag]);
  return std::abs(sum) / compute_squared_norm(as_interleaved_floats(samples));
}

/// The mean periodogram of 256-sample segments at one frequency.
double measure_spectral_density(std::span<const Sample> samples, double cycles_per_sample) {
  constexpr std::size_t kLength = 256;
  double sum = 0;
  for (std::size_t first = 0; first + kLength <= samples.size(); first += kLength)
    sum += std::norm(measure_amplitude(samples.subspan(first, kLength), cycles_per_sample));
  return sum * kLength * kLength / static_cast<double>(samples.size());
}

TEST(Interference, DutyCycleAndPowerHoldWithinTheSampledBand) {
  for (const auto kind : {InterferenceKind::wifi, InterferenceKind::bluetooth}) {
    for (const auto& [sample_rate, duty_cycle, duration_s] :
         {std::tuple(1e6, 0.05, 8.0), {2e6, 0.3, 1.0}, {10e6, 0.9, 0.1}, {40e6, 1.0, 0.01}}) {
      ChannelFixture fixture(make_interfered_channel(kind, sample_rate, duty_cycle));
      const std::vector samples =
          capture_interference(fixture, 0, -1000, std::llround(duration_s * sample_rate));
      const auto busy_count =
          std::ranges::count_if(samples, [](Sample z) { return std::norm(z) > 20; });
      const double busy_fraction =
          static_cast<double>(busy_count) / static_cast<double>(samples.size());
      EXPECT_NEAR(busy_fraction / duty_cycle, 1, 0.1) << sample_rate;
      EXPECT_NEAR(power_to_db(compute_sample_power(samples) / busy_fraction), 60, 0.1)
          << sample_rate;
    }
  }
}

TEST(Interference, WifiHasDataFramesWithAcknowledgementsAndRandomGaps) {
  ChannelFixture fixture(make_interfered_channel(InterferenceKind::wifi, 2e6));
  const std::vector samples = capture_interference(fixture, 0, 0, 2'000'000);
  const SampleRuns bursts = find_bursts(samples);
  ASSERT_NEAR(static_cast<double>(bursts.size()), 2 * 0.05 / 246e-6, 16);
  std::set<std::size_t> lengths_us;
  std::vector<double> gaps;
  for (std::size_t n = 0; n + 2 < bursts.size(); n += 2) {
    lengths_us.insert(bursts[n].size() / 2);
    EXPECT_NEAR(bursts[n + 1].data() - &bursts[n].back() - 1, 2 * 16, 1);
    EXPECT_NEAR(bursts[n + 1].size(), 2 * 44, 1);
    gaps.push_back(static_cast<double>(bursts[n + 2].data() - &bursts[n + 1].back()));
  }
  EXPECT_NEAR(*lengths_us.begin(), 40, 5);
  EXPECT_NEAR(*lengths_us.rbegin(), 365, 5);
  EXPECT_GT(lengths_us.size(), 60);
  // An exponential gap is shorter than its mean with the probability 1 - 1/e.
  const auto gap_count = static_cast<double>(gaps.size());
  const double mean_gap = std::reduce(gaps.begin(), gaps.end()) / gap_count;
  EXPECT_NEAR(std::ranges::count_if(gaps, [&](double gap) { return gap < mean_gap; }) / gap_count,
              1 - std::exp(-1), 0.08);
}

TEST(Interference, WifiHasTheCyclicPrefixAndBandwidthOf80211) {
  ChannelFixture fixture(make_interfered_channel(InterferenceKind::wifi, 40e6, 1));
  const std::vector samples = capture_interference(fixture, 0, 0, 200'000);
  // 0.8 us of each 4 us symbol recur after 3.2 us.
  EXPECT_NEAR(compute_lag_correlation(samples, 128), 0.2, 0.01);
  EXPECT_LT(compute_lag_correlation(samples, 160), 0.02);
  const auto measure_density_db = [&](double offset_mhz) {
    return power_to_db(measure_spectral_density(samples, (2 + offset_mhz) / 40)) - 60;
  };
  for (const double offset_mhz : {-7.5, -2.5, 2.5, 7.5})
    EXPECT_NEAR(measure_density_db(offset_mhz), power_to_db(40 / (52 * 0.3125)), 1);
  for (const double offset_mhz : {-11.0, 11.0}) EXPECT_LT(measure_density_db(offset_mhz), -16);
}

TEST(Interference, BluetoothIsGfskThatHopsInSlots) {
  ChannelFixture fixture(make_interfered_channel(InterferenceKind::bluetooth, 10e6, 0.5));
  const std::vector samples = capture_interference(fixture, 0, 0, 1'500'000);
  const SampleRuns bursts = find_bursts(samples);
  std::set<double> channels_mhz;
  for (const auto burst : std::span(bursts).subspan(1, bursts.size() - 2)) {
    EXPECT_EQ(burst.size(), 4600);
    EXPECT_EQ((burst.data() - bursts[1].data()) % 6250, 0);
    std::vector<double> frequencies_mhz;
    for (std::size_t n = 1; n < burst.size(); ++n) {
      ASSERT_NEAR(std::abs(burst[n]), 1000, 5);
      frequencies_mhz.push_back(10 * std::arg(burst[n] * std::conj(burst[n - 1])) / kTwoPi);
    }
    const auto [min_mhz, max_mhz] = std::ranges::minmax(frequencies_mhz);
    const double center_mhz = (min_mhz + max_mhz) / 2;
    EXPECT_NEAR(center_mhz, std::round(center_mhz), 0.01);
    EXPECT_NEAR(max_mhz - center_mhz, 0.16, 0.01);
    channels_mhz.insert(std::round(center_mhz));
  }
  EXPECT_EQ(channels_mhz, (std::set<double>{-4, -3, -2, -1, 0, 1, 2, 3, 4}));
}

TEST(Interference, ReachesFreeRunningNodesAtTheSameReferenceTime) {
  ChannelSettings settings = make_interfered_channel(InterferenceKind::wifi, 2e6);
  settings.clock.source = ClockSource::free;
  settings.clock.ppm = 20;
  ChannelFixture fixture(settings);
  constexpr Tick kStart = 1'000'000'000;
  const ChannelEmulator& channel = fixture.channel_emulator;
  const Tick device_start = channel.convert_tick(0, 1, kStart);
  const std::vector server_samples = capture_interference(fixture, 0, kStart, 400'000);
  const std::vector device_samples = capture_interference(fixture, 1, device_start, 400'000);
  const SampleRuns server_bursts = find_bursts(server_samples);
  const SampleRuns device_bursts = find_bursts(device_samples);
  ASSERT_GT(server_bursts.size(), 40);
  ASSERT_EQ(server_bursts.size(), device_bursts.size());
  for (std::size_t n = 0; n < server_bursts.size(); ++n) {
    const Tick server_tick = kStart + (server_bursts[n].data() - server_samples.data());
    EXPECT_NEAR(device_start + (device_bursts[n].data() - device_samples.data()),
                channel.convert_tick(0, 1, server_tick), 1);
  }
}

TEST(Interference, DependsOnlyOnTheSeedAndTheTime) {
  for (const auto kind : {InterferenceKind::wifi, InterferenceKind::bluetooth}) {
    const auto capture = [&](int seed, int thread_count, Tick start) {
      ChannelFixture fixture(make_interfered_channel(kind, 10e6, 0.5), seed);
      std::vector<Sample> samples;
      run_with_threads(thread_count,
                       [&] { samples = capture_interference(fixture, 1, start, 300'000 - start); });
      return samples;
    };
    const std::vector expected = capture(1, 1, 0);
    EXPECT_TRUE(capture(1, 4, 0) == expected);
    const auto compute_error_db = [&](const std::vector<Sample>& samples) {
      return compute_nmse_db(as_interleaved_floats(samples),
                             as_interleaved_floats(std::span(expected).last(samples.size())));
    };
    EXPECT_LT(compute_error_db(capture(1, 1, 123'457)), -90);
    EXPECT_GT(compute_error_db(capture(2, 1, 0)), 0);
  }
}

TEST(Interference, SaturatesTheConverter) {
  ChannelFixture fixture(make_interfered_channel(InterferenceKind::wifi, 10e6, 1));
  fixture.channel_emulator.get_front_end(0).set_rx_gain_db(FrontEnd::kDefaultRxGainDb);
  std::vector<Sample> samples(10'000);
  fixture.channel_emulator.receive(0, 0, {}, samples);
  const std::span values = as_interleaved_floats(samples);
  EXPECT_EQ(std::ranges::min(values), -1);
  // Each of I and Q is Gaussian, with a total power of 8 dBFS.
  EXPECT_NEAR(std::ranges::count(values, -1) / 20'000.0, std::erfc(db_to_amplitude(-8)) / 2, 0.02);
}

TEST(Interference, RecordingIsResampledWithoutAliasesAndLooped) {
  // 1 ms of a 1 MHz tone, whose first fifth is 20 dB stronger, and a 7 MHz tone.
  std::vector<Sample> recording = make_tone(0.05, 20'000);
  for (std::size_t n = 0; const Sample outside : make_tone(0.35, 20'000, 1)) {
    recording[n] = recording[n] * (n < 4000 ? 10.0F : 1.0F) + outside;
    ++n;
  }
  for (const double sample_rate : {10e6, 4e6}) {
    ChannelSettings settings = make_interfered_channel(InterferenceKind::recording, sample_rate);
    settings.interference.recording = prepare_recording(recording, 20e6, sample_rate);
    ChannelFixture fixture(settings);
    const auto period = static_cast<std::size_t>(sample_rate / 1000);
    const std::vector samples = capture_interference(fixture, 0, -5000, 10 * period);
    const std::span view(samples);
    double max_power = 0;
    for (std::size_t first = 0; first < period; first += 10)
      max_power = std::max(max_power, compute_sample_power(view.subspan(first, period / 10)));
    EXPECT_NEAR(power_to_db(max_power), 60, 0.05);
    EXPECT_NEAR(std::abs(measure_amplitude(samples, 1e6 / sample_rate)), 1000 * (0.2 + 0.8 * 0.1),
                3);
    EXPECT_LT(std::abs(measure_amplitude(samples, 7e6 / sample_rate)), 1000 * db_to_amplitude(-55));
    EXPECT_LT(compute_nmse_db(as_interleaved_floats(view.first(9 * period)),
                              as_interleaved_floats(view.last(9 * period))),
              -45);
  }
}

TEST(Interference, RecordingIsInterpolatedWithoutImages) {
  ChannelSettings settings = make_interfered_channel(InterferenceKind::recording, 10e6);
  settings.interference.recording = prepare_recording(make_tone(0.25, 4000), 4e6, 10e6);
  ChannelFixture fixture(settings);
  const std::vector samples = capture_interference(fixture, 0, 0, 50'000);
  EXPECT_NEAR(std::abs(measure_amplitude(samples, 0.1)), 1000, 1);
  EXPECT_LT(std::abs(measure_amplitude(samples, -0.3)), 1000 * db_to_amplitude(-55));
}

}  // namespace
}  // namespace airsum::emulator
