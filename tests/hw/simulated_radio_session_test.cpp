#include <gtest/gtest.h>

#include "config/module_settings.hpp"
#include "hw/simulated/simulated_radio_session.hpp"
#include "phy/sounding.hpp"
#include "tests/support/channel_fixture.hpp"

namespace airsum::hw {
namespace {

using namespace test;

class SimulatedRadioSessionTest : public testing::Test {
 protected:
  static constexpr Tick kLeadTicks = 10'000;

  static emulator::ChannelSettings make_emulator_settings() {
    config::Settings settings;
    settings.link_budget.snr_db = 20;
    settings.channel.fading.kind = emulator::FadingKind::none;
    return config::make_emulator_settings(settings);
  }

  /// Relative to the noise power.
  double measure_server_level_db(Tick start, std::size_t count) {
    std::vector<Sample> rx_samples(count);
    EXPECT_FALSE(radios_[0]->capture(start, rx_samples));
    const auto dc_offset = Sample(measure_amplitude(rx_samples, 0));
    for (Sample& sample : rx_samples) sample -= dc_offset;
    return power_to_db(compute_sample_power(rx_samples)) -
           session_.get_emulator().get_front_end(0).get_noise_dbfs();
  }

  SimulatedRadioSession session_{make_emulator_settings(), 2, kLeadTicks, Seed(1), Seed(2)};
  std::vector<Radio*> radios_ = session_.get_radios();
};

TEST_F(SimulatedRadioSessionTest, SnrOnActiveSubcarrierEqualsOmega) {
  constexpr int kWindowCount = 200;
  constexpr phy::Numerology kNumerology = phy::kDefaultNumerology;
  phy::Ofdm ofdm(kNumerology);
  std::vector<Sample> samples(kNumerology.get_repeated_symbol_ticks(kWindowCount));
  ofdm.modulate_symbol(phy::get_pilot(kNumerology, 1), kNumerology.get_cp_length(), samples);
  radios_[1]->send(kLeadTicks, samples, false);
  const auto measure_mean_power = [&](Tick start) {
    double sum = 0;
    phy::Spectrum spectrum(kNumerology);
    samples.resize(kNumerology.get_fft_size());
    for (Tick window_index = 0; window_index < kWindowCount; ++window_index) {
      radios_[0]->capture(start + window_index * kNumerology.get_fft_size(), samples);
      ofdm.demodulate_symbol(samples, spectrum);
      sum += phy::compute_mean_power(spectrum) / kWindowCount;
    }
    return sum;
  };
  const double signal_and_noise = measure_mean_power(kLeadTicks + kNumerology.get_window_start());
  const double noise = measure_mean_power(100'000);
  EXPECT_NEAR(power_to_db(signal_and_noise / noise - 1), 20, 0.15);
  EXPECT_NEAR(power_to_db(noise) + radios_[0]->get_rx_full_scale_dbm().value_or(0), -114, 0.1);
}

TEST_F(SimulatedRadioSessionTest, LateBurstIsTruncatedAndReportedOnce) {
  radios_[1]->wait_until(3000);
  radios_[1]->send(kLeadTicks, make_tone(0.1, 6000, 0.25F), false);
  EXPECT_NEAR(measure_server_level_db(kLeadTicks, 2990), 0, 0.3);
  EXPECT_GT(measure_server_level_db(kLeadTicks + 3010, 2900), 18);
  EXPECT_EQ(radios_[1]->finish_bursts(), (FaultEvent{Fault::late, kLeadTicks}));
  EXPECT_EQ(radios_[1]->get_time_ticks(), kLeadTicks + 6000);

  radios_[1]->send(radios_[1]->get_time_ticks() + kLeadTicks, make_tone(0.1, 100), false);
  EXPECT_FALSE(radios_[1]->finish_bursts());
}

TEST_F(SimulatedRadioSessionTest, ReceiverIsMutedDuringTransmission) {
  radios_[1]->send(kLeadTicks, make_tone(0.1, 6000, 0.25F), false);
  radios_[0]->send(kLeadTicks + 3000, make_tone(0.2, 3000, 0.25F), false);
  EXPECT_GT(measure_server_level_db(kLeadTicks, 3000), 18);
  EXPECT_NEAR(measure_server_level_db(kLeadTicks + 3000, 3000), 0, 0.3);
}

}  // namespace
}  // namespace airsum::hw
