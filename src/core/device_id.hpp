#pragma once

#include <compare>
#include <cstddef>
#include <vector>

namespace airsum {

/// Identifies a device. Users, files and messages see its number, which counts from 1 and is also
/// its node id; per-device arrays use its index, which counts from 0.
class DeviceId {
 public:
  constexpr DeviceId() = default;
  constexpr explicit DeviceId(int number) : number_(number) {}

  static constexpr DeviceId from_index(std::size_t index) {
    return DeviceId(static_cast<int>(index) + 1);
  }

  [[nodiscard]] constexpr int get_number() const { return number_; }
  [[nodiscard]] constexpr std::size_t get_index() const {
    return static_cast<std::size_t>(number_ - 1);
  }

  constexpr auto operator<=>(const DeviceId&) const = default;

  template <class Archive>
  friend void serialize(Archive& archive, DeviceId& device_id) {
    archive(device_id.number_);
  }

 private:
  int number_ = 1;
};

/// The ids of devices 1 to `device_count`.
inline std::vector<DeviceId> make_device_ids(std::size_t device_count) {
  std::vector<DeviceId> device_ids;
  device_ids.reserve(device_count);
  for (std::size_t index = 0; index < device_count; ++index)
    device_ids.push_back(DeviceId::from_index(index));
  return device_ids;
}

}  // namespace airsum
