// What the protocol requires of every hw::Radio.

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <thread>

#include "config/toml.hpp"
#include "core/module.hpp"
#include "distributed/remote_radios.hpp"
#include "runtime/testbed.hpp"
#include "tests/support/signals.hpp"

namespace airsum::hw {
namespace {

enum class Wrapper : std::uint8_t { none, corrected, remote };

struct ConformanceCase {
  const char* name;
  std::vector<std::string> overrides;
  Wrapper wrapper = Wrapper::none;

  friend std::ostream& operator<<(std::ostream& stream, const ConformanceCase& test_case) {
    return stream << test_case.name;
  }
};

/// A server and one device, 30 dB above each other's noise.
class RadioConformance : public testing::TestWithParam<ConformanceCase> {
 protected:
  /// A busy host is not late by this much.
  static constexpr Tick kLeadTicks = 50'000;
  static constexpr Tick kBurstTicks = 2000;
  /// The drivers' estimate of the delay leaves this much.
  static constexpr Tick kMaxOffsetTicks = 64;

  void SetUp() override {
    std::vector<std::string> overrides{"devices=1", "channel.snr_db=30", "channel.fading=none",
                                       "phy.sample_rate=5e5", "radio.pad_us=200"};
    overrides.append_range(GetParam().overrides);
    const config::Settings settings = config::load_resolved_settings("", overrides);
    if (settings.radio.driver == "soapy") {
      if (!has_module("drivers/airsum-soapy.so")) GTEST_SKIP() << "this build has no SoapySDR";
      // SoapySDR's discovery can broadcast.
      if (::unshare(::geteuid() == 0 ? CLONE_NEWNET : CLONE_NEWNET | CLONE_NEWUSER) != 0)
        GTEST_SKIP() << "this host allows no namespaces";
    }
    testbed_ = std::make_unique<runtime::Testbed>(
        runtime::Testbed::open_all_nodes(runtime::make_testbed_config(settings)));
    server_ = testbed_->get_radios()[0];
    device_ = testbed_->get_radios()[1];
    if (GetParam().wrapper == Wrapper::corrected) device_ = &corrected_.emplace(*device_);
    if (GetParam().wrapper == Wrapper::remote) connect_remote_radio(settings);
  }

  void connect_remote_radio(config::Settings settings) {
    settings.backhaul.address = "ipc://@airsum-conformance-" + std::to_string(::getpid());
    const std::vector statuses = testbed_->get_radio_statuses();
    host_thread_ = std::jthread([=, this] {
      distributed::serve_radios(distributed::make_remote_radio_config(settings, false),
                                testbed_->get_radios().subspan(1), {statuses[1]});
    });
    device_ = remote_
                  .emplace(distributed::make_remote_radio_config(settings, true), *server_,
                           statuses[0].frequency_hz)
                  .get_radios()
                  .front();
  }

  Tick get_next_start() {
    testbed_->align_clocks();
    return std::max(server_->get_time_ticks(), device_->get_time_ticks()) + kLeadTicks;
  }

  /// Expects one uninterrupted signal, of `expected_ticks` samples from about `start`.
  static void expect_signal(Radio& radio, Tick start, Tick expected_ticks) {
    constexpr Tick kMarginTicks = 500;
    std::vector<Sample> samples(expected_ticks + 2 * kMarginTicks);
    ASSERT_FALSE(radio.capture(start - kMarginTicks, samples));
    EXPECT_GE(radio.get_time_ticks(), start + expected_ticks + kMarginTicks);
    const double power = test::compute_sample_power(std::span(samples).subspan(1000, 500));
    const auto is_active = [&](Sample sample) { return std::norm(sample) > power / 4; };
    const auto first = std::ranges::find_if(samples, is_active);
    EXPECT_NEAR(first - samples.begin(), kMarginTicks, kMaxOffsetTicks);
    EXPECT_NEAR(std::find_if_not(first + 2, samples.end(), is_active) - first, expected_ticks, 2);
    EXPECT_NEAR(std::ranges::count_if(samples, is_active), expected_ticks, 2);
  }

  const std::vector<Sample> burst_ = test::make_tone(0.1, kBurstTicks, 0.25F);
  std::unique_ptr<runtime::Testbed> testbed_;
  std::optional<calibration::CorrectedRadio> corrected_;
  std::jthread host_thread_;
  std::optional<distributed::RemoteRadios> remote_;
  Radio* server_ = nullptr;
  Radio* device_ = nullptr;
};

// Opening real-time radios takes seconds, so one test has all the requirements.
TEST_P(RadioConformance, MeetsTheContract) {
  {
    SCOPED_TRACE("time advances to the awaited tick");
    const Tick tick = get_next_start();
    device_->wait_until(tick);
    EXPECT_GE(device_->get_time_ticks(), tick);
    EXPECT_FALSE(device_->finish_bursts());
    EXPECT_GE(device_->get_rx_port_count(), 1);
  }
  for (const auto& [sender, receiver] : {std::pair(server_, device_), {device_, server_}}) {
    SCOPED_TRACE("a timed burst arrives whole, in either direction");
    const Tick start = get_next_start();
    sender->send(start, burst_, false);
    expect_signal(*receiver, start, kBurstTicks);
    EXPECT_FALSE(sender->finish_bursts());
  }
  {
    SCOPED_TRACE("a continued burst has no gap");
    const Tick start = get_next_start();
    device_->send(start, burst_, true);
    device_->send(start + kBurstTicks, burst_, false);
    expect_signal(*server_, start, 2 * kBurstTicks);
    EXPECT_FALSE(device_->finish_bursts());
  }
  {
    SCOPED_TRACE("a late burst is reported once, and the next is sent");
    device_->wait_until(get_next_start());
    device_->send(device_->get_time_ticks() - 100, burst_, false);
    EXPECT_EQ(device_->finish_bursts().kind, Fault::late);
    const Tick start = get_next_start();
    device_->send(start, burst_, false);
    expect_signal(*server_, start, kBurstTicks);
    EXPECT_FALSE(device_->finish_bursts());
  }
  {
    SCOPED_TRACE("the receive gain scales the samples, and is limited to its range");
    const auto measure_power_db = [&] {
      const Tick start = get_next_start();
      server_->send(start, burst_, false);
      std::vector<Sample> samples(1000);
      EXPECT_FALSE(device_->capture(start + 500, samples));
      EXPECT_FALSE(server_->finish_bursts());
      return amplitude_to_db(std::abs(test::measure_amplitude(samples, 0.1)));
    };
    const double gain_db = device_->get_rx_gain_db();
    const double power_db = measure_power_db();
    device_->set_rx_gain_db(gain_db - 6);
    EXPECT_NEAR(device_->get_rx_gain_db(), gain_db - 6, 0.5);
    EXPECT_NEAR(measure_power_db(), power_db - 6, 1.1);
    device_->set_rx_gain_db(1000);
    EXPECT_GT(device_->get_rx_gain_db(), gain_db);
    EXPECT_LT(device_->get_rx_gain_db(), 100);
  }
}

INSTANTIATE_TEST_SUITE_P(
    EveryRadio, RadioConformance,
    testing::Values(
        ConformanceCase{"simulated", {}}, ConformanceCase{"corrected", {}, Wrapper::corrected},
        ConformanceCase{"software_fading",
                        {"ris.elements=4", "ris.fallback=true", "channel.delay_spread_ns=0"}},
        ConformanceCase{"uhd", {"link=uhd"}},
        ConformanceCase{"uhd_b210", {"link=uhd", "emulator.radio_model=b210"}},
        ConformanceCase{"uhd_n210", {"link=uhd", "emulator.radio_model=n210"}},
        ConformanceCase{"uhd_x310", {"link=uhd", "emulator.radio_model=x310"}},
        ConformanceCase{"uhd_remote", {"link=uhd"}, Wrapper::remote},
        ConformanceCase{"uhd_soapy", {"link=soapy", "radio.args=driver=uhd,type=virtual"}}));

}  // namespace
}  // namespace airsum::hw
