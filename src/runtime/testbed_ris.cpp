#include "runtime/testbed_ris.hpp"

#include <utility>

#include "hw/ris/serial_panel.hpp"

namespace airsum::runtime {
namespace {

class TestbedRis final : public hw::RisDriver {
 public:
  TestbedRis(const TestbedRisConfig& config, hw::Radio& server_radio, RisPatternCallback on_pattern)
      : server_radio_(server_radio),
        switch_ticks_(config.switch_ticks),
        on_pattern_(std::move(on_pattern)) {
    std::optional<std::string> port = config.port;
    if (config.emulated_switch_s) {
      port = emulated_panel_.emplace(*config.emulated_switch_s, std::exchange(on_pattern_, {}))
                 .get_port();
    }
    if (port) panel_ = hw::open_serial_panel(*port, config.timeout_s);
  }

  void set_pattern(const RisPattern& pattern) override {
    const Tick start_tick = server_radio_.get_time_ticks();
    if (panel_) panel_->set_pattern(pattern);
    server_radio_.wait_until(start_tick + switch_ticks_);
    if (on_pattern_) on_pattern_(pattern);
  }

  void verify_pattern() override {
    if (panel_) panel_->verify_pattern();
  }

 private:
  hw::Radio& server_radio_;
  Tick switch_ticks_;
  RisPatternCallback on_pattern_;
  std::optional<hw::EmulatedPanel> emulated_panel_;
  std::unique_ptr<hw::RisDriver> panel_;
};

}  // namespace

std::unique_ptr<hw::RisDriver> open_testbed_ris(const TestbedRisConfig& config,
                                                hw::Radio& server_radio,
                                                RisPatternCallback on_pattern) {
  return std::make_unique<TestbedRis>(config, server_radio, std::move(on_pattern));
}

}  // namespace airsum::runtime
