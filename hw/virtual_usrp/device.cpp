#include "hw/virtual_usrp/device.hpp"

#include <thread>
#include <uhd/exception.hpp>
#include <uhd/property_tree.hpp>
#include <uhd/types/ranges.hpp>
#include <uhd/types/sensors.hpp>
#include <uhd/usrp/mboard_eeprom.hpp>
#include <uhd/usrp/subdev_spec.hpp>

#include "hw/virtual_usrp/streamer_context.hpp"

namespace airsum::hw::virtual_usrp {
namespace {

using uhd::fs_path;
using uhd::meta_range_t;

using uhd::time_spec_t;
using OptionNames = std::vector<std::string>;

class VirtualDevice final : public uhd::device {
 public:
  VirtualDevice(std::shared_ptr<Board> board, const uhd::device_addr_t& identity)
      : board_(std::move(board)), profile_(board_->get_profile()) {
    _type = USRP;
    _tree = uhd::property_tree::make();
    _tree->create<std::string>("/name").set("Virtual USRP");
    _tree->create<std::string>(root_ / "name").set(profile_.name);
    uhd::usrp::mboard_eeprom_t eeprom;
    for (const char* key : {"name", "serial"}) eeprom[key] = identity[key];
    _tree->create<uhd::usrp::mboard_eeprom_t>(root_ / "eeprom").set(eeprom);
    _tree->create<double>(root_ / "tick_rate").set_publisher([this] {
      return board_->get_rate_conversion(Direction::rx).master_clock_hz;
    });
    add_time_properties();
    add_direction_properties(Direction::rx, "rx");
    add_direction_properties(Direction::tx, "tx");
  }

  uhd::rx_streamer::sptr get_rx_stream(const uhd::stream_args_t& args) override {
    auto streamer = make_rx_streamer(board_, args);
    rx_streamer_ = streamer;
    return streamer;
  }

  uhd::tx_streamer::sptr get_tx_stream(const uhd::stream_args_t& args) override {
    auto streamer = make_tx_streamer(board_, args);
    tx_streamer_ = streamer;
    return streamer;
  }

  bool recv_async_msg(uhd::async_metadata_t& event, double timeout) override {
    const auto streamer = tx_streamer_.lock();
    return streamer && streamer->recv_async_msg(event, timeout);
  }

 private:
  /// Adds a value that is silently clipped to `limits`, as on hardware.
  void add_numeric_property(const fs_path& path, const ValueRange& limits, double value,
                            const std::function<void(double)>& on_change) {
    const meta_range_t range(limits.min, limits.max, limits.step);
    _tree->create<meta_range_t>(path / "range").set(range);
    _tree->create<double>(path / "value")
        .set_coercer([range](double requested) { return range.clip(requested, range.step() > 0); })
        .add_coerced_subscriber(on_change)
        .set(value);
  }

  void add_enum_property(const fs_path& path, const OptionNames& options,
                         const std::function<void(const std::string&)>& on_change,
                         const std::vector<std::pair<std::string, std::string>>& aliases = {}) {
    _tree->create<OptionNames>(path / "options").set(options);
    _tree->create<std::string>(path / "value")
        .set_coercer([=](const std::string& requested) {
          if (std::ranges::count(options, requested) > 0) return requested;
          for (const auto& [alias, name] : aliases) {
            if (alias == requested) return name;
          }
          throw uhd::value_error("the virtual USRP has no " + path.leaf() + " '" + requested + "'");
        })
        .add_coerced_subscriber(on_change)
        .set(options.front());
  }

  void add_sensor(const fs_path& path, const std::string& name,
                  const std::function<bool()>& is_locked) {
    _tree->create<uhd::sensor_value_t>(path).set_publisher([=, this] {
      board_->wait_for_control_call();
      return uhd::sensor_value_t(name, is_locked(), "locked", "unlocked");
    });
  }

  void add_time_properties() {
    add_enum_property(root_ / "clock_source", profile_.clock_sources, [this](const auto& name) {
      has_external_clock_ = name == "external";
      if (has_external_clock_ && profile_.is_rfnoc && board_->has_free_clock())
        throw uhd::runtime_error("the reference clock failed to lock to the external source");
      board_->set_shared_reference(has_external_clock_);
    });
    add_enum_property(root_ / "time_source", profile_.time_sources, [this](const auto& name) {
      const bool is_mpm_device =
          profile_.model == RadioModel::n310 || profile_.model == RadioModel::x410;
      if (name == "external" && is_mpm_device && !has_external_clock_)
        throw uhd::value_error("an external time source requires the external clock source");
      board_->set_shared_pps(name == "external");
    });
    add_sensor(root_ / "sensors/ref_locked", "Ref",
               [this] { return board_->is_reference_locked(); });

    const auto& command_time = _tree->create<time_spec_t>(root_ / "time/cmd").set(0.0);
    _tree->create<time_spec_t>(root_ / "time/now")
        .set_publisher([this, &command_time] {
          // Reading the time is a timed command, so it blocks until the command time.
          if (command_time.get() != time_spec_t()) {
            const time_spec_t emulator_time = command_time.get() - board_->get_time_offset();
            std::this_thread::sleep_until(
                board_->get_clock().to_host_time(emulator_time.get_real_secs()));
          }
          board_->wait_for_control_call();
          return board_->get_time_now();
        })
        .add_coerced_subscriber([this](const time_spec_t& time) { board_->set_time_now(time); });
    _tree->create<time_spec_t>(root_ / "time/pps")
        .set_publisher([this] {
          board_->wait_for_control_call();
          return board_->get_time_last_pps();
        })
        .add_coerced_subscriber(
            [this](const time_spec_t& time) { board_->set_time_next_pps(time); });
  }

  void add_direction_properties(Direction direction, const std::string& prefix) {
    _tree->create<std::string>(root_ / (prefix + "_codecs") / "A/name").set("virtual converter");
    _tree->create<int>(root_ / (prefix + "_codecs") / "A/gains");
    uhd::usrp::subdev_spec_t spec;
    for (int channel = 0; channel < board_->get_channel_count(); ++channel) {
      const std::string channel_name = std::to_string(channel);
      spec.emplace_back("A", channel_name);
      add_dsp_properties(direction, channel, root_ / (prefix + "_dsps") / channel_name);
      add_front_end_properties(direction, channel,
                               root_ / "dboards/A" / (prefix + "_frontends") / channel_name);
    }
    _tree->create<uhd::usrp::subdev_spec_t>(root_ / (prefix + "_subdev_spec")).set(spec);
  }

  [[nodiscard]] meta_range_t make_rate_range() const {
    const std::vector rates = profile_.list_sample_rates(board_->get_options().master_clock_hz);
    if (!rates.empty()) return {rates.begin(), rates.end()};
    const auto find_nearest = [&](double rate) {
      return board_->get_fixed_rate().value_or(
          profile_.convert_rate(rate, std::nullopt, board_->get_channel_count()).sample_rate);
    };
    return {find_nearest(0), find_nearest(1e12)};
  }

  void add_dsp_properties(Direction direction, int channel, const fs_path& path) {
    _tree->create<meta_range_t>(path / "rate/range").set(make_rate_range());
    _tree->create<double>(path / "rate/value")
        .set_coercer([=, this](double rate) { return board_->set_rate(direction, rate); })
        .set(1e6);
    add_numeric_property(path / "freq", {-100e6, 100e6}, 0, [=, this](double frequency_hz) {
      board_->tune_dsp(direction, channel, frequency_hz);
    });
    if (direction == Direction::tx) return;
    _tree->create<uhd::stream_cmd_t>(path / "stream_cmd")
        .add_coerced_subscriber([=, this](const uhd::stream_cmd_t& command) {
          const auto streamer = rx_streamer_.lock();
          if (streamer && (channel == 0 || streamer->get_num_channels() == 1)) {
            streamer->issue_stream_cmd(command);
          }
        });
  }

  void add_front_end_properties(Direction direction, int channel, const fs_path& path) {
    const bool is_rx = direction == Direction::rx;
    _tree->create<std::string>(path / "name").set(is_rx ? "virtual RX" : "virtual TX");
    _tree->create<std::string>(path / "connection").set("IQ");
    _tree->create<bool>(path / "use_lo_offset").set(false);
    add_sensor(path / "sensors/lo_locked", "LO", [] { return true; });
    const ChainProfile& chain = is_rx ? profile_.rx : profile_.tx;
    add_enum_property(path / "antenna", chain.antennas, [](const auto&) {}, chain.antenna_aliases);
    add_numeric_property(path / "bandwidth", profile_.bandwidth_hz, profile_.bandwidth_hz.max,
                         [](double /*hz*/) {});
    // By default UHD assigns what the synthesiser's step leaves to the DDC or DUC.
    _tree->create<meta_range_t>(path / "freq/range")
        .set({profile_.frequency_hz.min, profile_.frequency_hz.max});
    _tree->create<double>(path / "freq/value")
        .set_coercer(
            [this](double frequency_hz) { return profile_.tune_synthesiser(frequency_hz); })
        .add_coerced_subscriber(
            [=, this](double frequency_hz) { board_->tune_lo(direction, channel, frequency_hz); })
        .set(2.45e9);
    add_numeric_property(path / "gains/PGA", chain.gain_db, chain.initial_gain_db,
                         [=, this](double gain_db) {
                           board_->wait_for_control_call();
                           board_->set_gain(direction, channel, gain_db);
                         });
    if (is_rx && profile_.has_transceiver_mode) {
      add_enum_property(path / "xcvr_mode", {"FDX", "TDD", "TX", "RX"}, [this](const auto& mode) {
        board_->set_time_division_duplex(mode == "TDD");
      });
    }
    if (!is_rx || !profile_.has_rx_power_reference) return;
    _tree->create<double>(path / "ref_power/value").set_publisher([=, this] {
      return board_->get_rx_full_scale_dbm(board_->get_tuning(direction, channel).gain_db);
    });
  }

  const fs_path root_ = "/mboards/0";
  std::shared_ptr<Board> board_;
  const RadioProfile& profile_;
  bool has_external_clock_ = false;
  std::weak_ptr<uhd::rx_streamer> rx_streamer_;
  std::weak_ptr<uhd::tx_streamer> tx_streamer_;
};

}  // namespace

uhd::device::sptr make_device(std::shared_ptr<Board> board, const uhd::device_addr_t& identity) {
  return std::make_shared<VirtualDevice>(std::move(board), identity);
}

}  // namespace airsum::hw::virtual_usrp
