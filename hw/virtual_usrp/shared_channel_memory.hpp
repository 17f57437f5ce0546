#pragma once

#include <memory>
#include <string>

#include "hw/virtual_usrp/emulator_config.hpp"
#include "hw/virtual_usrp/shared_sample_ring.hpp"

namespace airsum::hw::virtual_usrp {

/// The shared memory that connects virtual USRPs: an EmulatorConfig and one SharedSampleRing per
/// node. Each receiver renders its own samples from it. File locks, which are released at process
/// exit, indicate that the emulator is running and which nodes are in use.
class SharedChannelMemory {
 public:
  /// Creates the memory. If `name` is empty, it is private to this process.
  SharedChannelMemory(const EmulatorConfig& config, const std::string& name);
  /// Attaches to the running emulator at `address`.
  explicit SharedChannelMemory(std::string address);
  SharedChannelMemory(const SharedChannelMemory&) = delete;
  SharedChannelMemory& operator=(const SharedChannelMemory&) = delete;
  ~SharedChannelMemory();

  /// The value of a virtual USRP's `air=` argument.
  [[nodiscard]] const std::string& get_address() const { return address_; }
  [[nodiscard]] const EmulatorConfig& get_config() const { return config_; }
  [[nodiscard]] double get_sample_rate() const { return config_.settings.sample_rate; }

  [[nodiscard]] SharedSampleRing get_ring(int node_id) const;
  /// Sets the pattern of the emulated RIS.
  void set_pattern(const RisPattern& pattern);
  /// If the pattern is newer than `version` (initially 0), updates both arguments and returns true.
  bool read_pattern_if_changed(std::uint64_t& version, RisPattern& pattern) const;

  /// Locks `node_id` for the lifetime of this object.
  void claim_node(int node_id);

 private:
  class Mapping;

  std::string address_;
  EmulatorConfig config_;
  std::shared_ptr<Mapping> mapping_;  ///< Also owned by the arrays of a decoded config_
  bool is_named_ = false;
};

}  // namespace airsum::hw::virtual_usrp
