#include "runtime/testbed.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "hw/uhd/driver.hpp"
#include "phy/receive_gain.hpp"
#include "phy/sync/sync_detector.hpp"

namespace airsum::runtime {

using hw::virtual_usrp::SharedChannelMemory;

Testbed Testbed::open_all_nodes(const TestbedConfig& config) {
  Testbed testbed(config);
  if (testbed.is_real_time()) {
    testbed.start_private_emulator();
    testbed.open_driver_session(config.session.units);
  } else {
    testbed.open_simulated_session();
  }
  testbed.apply_calibration();
  testbed.add_software_fading();
  testbed.open_ris();
  return testbed;
}

Testbed Testbed::open_node(const TestbedConfig& config, int node_id) {
  Testbed testbed(config);
  const hw::RadioUnitConfig unit = testbed.find_unit(node_id);
  testbed.open_driver_session({unit});
  testbed.apply_calibration();
  if (node_id > 0 || !config.ris) return testbed;
  if (config.emulator_name) {
    testbed.shared_memory_ = std::make_unique<SharedChannelMemory>(*config.emulator_name);
  }
  testbed.open_ris();
  return testbed;
}

Testbed Testbed::open_receiver(TestbedConfig config, std::optional<int> node_id) {
  config.session.is_receive_only = true;
  config.session.has_common_pps = false;
  config.calibration_path.reset();
  Testbed testbed(std::move(config));
  hw::RadioUnitConfig unit = testbed.find_unit(node_id.value_or(0));
  unit.clock_source = unit.time_source = "internal";
  unit.nodes.resize(1);
  if (!node_id) testbed.start_private_emulator();
  testbed.open_driver_session({unit});
  return testbed;
}

hw::RadioUnitConfig Testbed::find_unit(int node_id) const {
  const auto unit = std::ranges::find(
      config_.session.units, node_id,
      [](const hw::RadioUnitConfig& candidate) { return candidate.nodes.front().node_id; });
  if (config_.driver != nullptr && unit != config_.session.units.end()) return *unit;
  throw InputError(fmt::format("node {} is not the first node of a real-time radio unit", node_id));
}

void Testbed::start_private_emulator() {
  if (!config_.emulator_name) return;
  // Loading UHD is slow, so the emulator's clock starts after it.
  hw::load_virtual_usrp();
  config_.emulator.clock = hw::virtual_usrp::EmulatorClock(config_.slow_motion);
  shared_memory_ = std::make_unique<SharedChannelMemory>(config_.emulator, "");
}

void Testbed::open_simulated_session() {
  const hw::virtual_usrp::EmulatorConfig& emulator_config = config_.emulator;
  simulated_session_ = std::make_unique<hw::SimulatedRadioSession>(
      emulator_config.settings, emulator_config.node_count,
      ms_to_ticks(emulator_config.host_lead_ms, config_.session.sample_rate),
      emulator_config.testbed_seed, emulator_config.trial_seed);
  // Acquisition captures a sync burst twice. A burst of one chunk is discarded as a whole, so only
  // a longer one needs a history.
  const Tick sync_ticks = phy::get_sync_ticks(config_.protocol.numerology);
  if (sync_ticks > hw::kMaxChunkSamples) simulated_session_->set_history_ticks(sync_ticks);
  radios_ = simulated_session_->get_radios();
  for (const hw::RadioUnitConfig& unit : config_.session.units) {
    for (const hw::RadioNodeConfig& node : unit.nodes) {
      node_ids_.push_back(node.node_id);
      emulator::FrontEnd& front_end =
          simulated_session_->get_emulator().get_front_end(node.node_id);
      front_end.set_tx_gain_offset_db(config_.tx_gain_offsets_db[node.node_id]);
      if (node.rx_gain_db) front_end.set_rx_gain_db(*node.rx_gain_db);
    }
  }
}

void Testbed::open_driver_session(std::vector<hw::RadioUnitConfig> units) {
  if (config_.emulator_name) hw::load_virtual_usrp();
  const calibration::TestbedFingerprint stored =
      config_.calibration_path
          ? calibration::read_calibration(*config_.calibration_path, {}).fingerprint
          : calibration::TestbedFingerprint();
  for (hw::RadioUnitConfig& unit : units) {
    // A calibration's round trips hold for the delay with which they were measured.
    if (const auto ticks =
            calibration::find_number(stored, unit.nodes.front().node_id, "delay_ticks");
        ticks && !unit.delay_ticks)
      unit.delay_ticks = std::llround(std::clamp(*ticks, -1e5, 1e5));
    for (const hw::RadioNodeConfig& node : unit.nodes) node_ids_.push_back(node.node_id);
    if (!config_.emulator_name) continue;
    unit.args +=
        fmt::format(",air={},node={},channels={}",
                    shared_memory_ ? shared_memory_->get_address() : *config_.emulator_name,
                    unit.nodes.front().node_id, unit.nodes.size());
  }
  hw::RadioSessionConfig session_config = config_.session;
  session_config.units = std::move(units);
  driver_session_ = config_.driver->open_session(session_config);
  radios_ = driver_session_->get_radios();
  config_.protocol.sample_rate = driver_session_->get_statuses().front().sample_rate;
  for (hw::Radio* radio : radios_)
    phy::raise_gain_above_quantization(*radio, config_.session.sample_rate);
}

void Testbed::apply_calibration() {
  if (!config_.calibration_path) return;
  const calibration::Calibration stored = load_calibration(
      *config_.calibration_path, get_fingerprint(), config_.session.total_node_count);
  const phy::Numerology& numerology = config_.protocol.numerology;
  for (std::size_t i = 0; i < radios_.size(); ++i) {
    const calibration::NodeCalibration& node = stored.nodes.at(node_ids_[i]);
    corrected_radios_.push_back(std::make_unique<calibration::CorrectedRadio>(*radios_[i]));
    corrected_radios_.back()->apply_calibration(node, config_.session.sample_rate, numerology);
    radios_[i] = corrected_radios_.back().get();
    if (!node.link || !node.link->ratio) continue;
    const std::vector<Sample>& values = node.link->ratio->values;
    phy::Spectrum shape(numerology);
    if (values.size() != shape.size()) {
      throw InputError(fmt::format("{} has {} reciprocity coefficients for {}: expected {}",
                                   config_.calibration_path->string(), values.size(),
                                   hw::format_node_name(node_ids_[i]), shape.size()));
    }
    std::ranges::copy(values, shape.begin());
    reciprocity_shapes_.emplace(DeviceId(node_ids_[i]), shape);
  }
}

void Testbed::add_software_fading() {
  if (!config_.software_fading) return;
  software_fading_ = std::make_unique<hw::SoftwareFadingEmulator>(
      *config_.software_fading, config_.emulator.testbed_seed, config_.emulator.trial_seed);
  for (std::size_t i = 1; i < radios_.size(); ++i) {
    radios_[i] = &software_fading_->wrap_radio(*radios_[i], DeviceId(node_ids_[i]));
  }
}

void Testbed::open_ris() {
  if (!config_.ris) return;
  ris_driver_ = open_testbed_ris(*config_.ris, *radios_.front(), get_pattern_callback());
}

RisPatternCallback Testbed::get_pattern_callback() const {
  if (software_fading_) {
    return std::bind_front(&hw::SoftwareFadingEmulator::set_pattern, software_fading_.get());
  }
  if (simulated_session_) {
    return std::bind_front(&emulator::ChannelEmulator::set_pattern,
                           &simulated_session_->get_emulator());
  }
  if (shared_memory_) {
    return std::bind_front(&SharedChannelMemory::set_pattern, shared_memory_.get());
  }
  return {};
}

std::vector<hw::RadioStatus> Testbed::get_radio_statuses() const {
  return driver_session_ ? driver_session_->get_statuses() : std::vector<hw::RadioStatus>();
}

calibration::TestbedFingerprint Testbed::get_fingerprint() const {
  calibration::TestbedFingerprint fingerprint = config_.fingerprint;
  for (const hw::RadioStatus& status : get_radio_statuses())
    add_to_fingerprint(status, fingerprint);
  return fingerprint;
}

protocol::ProtocolSettings Testbed::make_protocol_settings(std::size_t value_count,
                                                           const StopRequest& stop) const {
  protocol::ProtocolSettings settings = config_.protocol;
  settings.value_count = value_count;
  settings.throw_if_cancelled = [&stop] { stop.throw_if_expired(); };
  settings.reciprocity_shapes = reciprocity_shapes_;
  settings.ris.driver = ris_driver_.get();
  if (settings.is_lead_adaptive) {
    settings.lead_ticks = config_.session.pad_ticks;
    for (const hw::RadioStatus& status : get_radio_statuses()) {
      settings.lead_ticks =
          std::max(settings.lead_ticks, status.min_lead_ticks + config_.session.pad_ticks);
    }
  }
  return settings;
}

TickConverter Testbed::get_tick_converter() const {
  if (!simulated_session_) return {};
  return std::bind_front(&emulator::ChannelEmulator::convert_tick,
                         &simulated_session_->get_emulator());
}

void Testbed::redraw_fading(int round) {
  if (!simulated_session_) return;
  simulated_session_->get_emulator().set_epoch(round);
  if (software_fading_) software_fading_->set_epoch(round);
}

void Testbed::align_clocks() {
  if (!simulated_session_) return;
  const emulator::ChannelEmulator& channel = simulated_session_->get_emulator();
  for (const int node_id : node_ids_) {
    radios_[0]->wait_until(channel.convert_tick(node_id, 0, radios_[node_id]->get_time_ticks()));
  }
  for (const int node_id : node_ids_) {
    radios_[node_id]->wait_until(channel.convert_tick(0, node_id, radios_[0]->get_time_ticks()));
  }
}

// The emulated channel is a function of the seed, the round, the time and the RIS pattern.
void Testbed::serialize_state(Archive& archive) {
  if (!simulated_session_) return;
  RisPattern pattern = software_fading_ ? software_fading_->get_pattern()
                                        : simulated_session_->get_emulator().get_pattern();
  archive(pattern);
  archive.require_range("Testbed.ris_element_count", std::ssize(pattern), config_.ris_element_count,
                        config_.ris_element_count);
  get_pattern_callback()(pattern);
  for (hw::Radio* radio : radios_) {
    Tick time_ticks = radio->get_time_ticks();
    double gain_db = radio->get_rx_gain_db();
    archive(time_ticks, gain_db);
    radio->wait_until(time_ticks);
    radio->set_rx_gain_db(gain_db);
  }
}

}  // namespace airsum::runtime
