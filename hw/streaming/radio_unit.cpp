#include "hw/streaming/radio_unit.hpp"

#include <fmt/core.h>

#include "core/error.hpp"

namespace airsum::hw {

RadioUnit::RadioUnit(RadioSessionConfig session_config, std::size_t unit_index)
    : session_config_(std::move(session_config)), unit_index_(unit_index) {
  for (const RadioNodeConfig& node : get_config().nodes) {
    if (node.rx_port_count >= 1 && node.rx_port_count <= kMaxRxPorts) continue;
    throw_error(
        fmt::format("invalid rx_port_count={}: expected 1 to {}", node.rx_port_count, kMaxRxPorts));
  }
}

std::size_t RadioUnit::get_first_port(std::size_t node_index) const {
  std::size_t port = 0;
  for (std::size_t i = 0; i < node_index; ++i) port += get_config().nodes[i].rx_port_count;
  return port;
}

void RadioUnit::require_channels(std::size_t available_count) const {
  if (available_count >= get_port_count()) return;
  throw_error(fmt::format("{} channels per direction are required, but it has {}", get_port_count(),
                          available_count));
}

void RadioUnit::set_timing(double sample_rate, Tick estimated_delay_ticks) {
  sample_rate_ = sample_rate;
  delay_ticks_ = get_config().delay_ticks.value_or(estimated_delay_ticks);
}

void RadioUnit::add_tuned_status(RadioStatus status) {
  status.node_id = get_config().nodes.at(statuses_.size()).node_id;
  status.sample_rate = sample_rate_;
  status.delay_ticks = delay_ticks_;
  statuses_.push_back(std::move(status));
}

bool RadioUnit::try_control(const std::function<void()>& call) {
  try {
    const std::scoped_lock lock(control_mutex_);
    call();
    return true;
  } catch (const RunError&) {
    throw;
  } catch (const std::exception& error) {
    record_error(error);
    return false;
  }
}

void RadioUnit::call_or_throw(const std::function<void()>& call) {
  if (!try_control(call)) throw_error(get_last_error());
}

void RadioUnit::record_error(const std::exception& error) {
  const std::scoped_lock lock(control_mutex_);
  last_error_ = error.what();
}

std::string RadioUnit::get_last_error() {
  const std::scoped_lock lock(control_mutex_);
  return last_error_;
}

void RadioUnit::throw_error(const std::string& reason) const {
  throw RunError(fmt::format("the radio of {}: {}", format_node_name(get_first_node_id()), reason));
}

}  // namespace airsum::hw
