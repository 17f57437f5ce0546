#include "hw/virtual_usrp/shared_config_codec.hpp"

#include <cstring>

namespace airsum::hw::virtual_usrp {
namespace {

/// Calls `visitor` with each field, which is trivially copyable or a SharedArray. The structured
/// bindings fail to compile if a struct gains a field.
void visit_fields(EmulatorConfig& config, auto& visitor) {
  const auto visit_all = [&](auto&... fields) { (visitor(fields), ...); };
  auto& [settings, node_count, testbed_seed, trial_seed, host_lead_ms, fault, emulator_clock,
         radio_models, settling_us] = config;
  visit_all(node_count, testbed_seed, trial_seed, host_lead_ms, fault, emulator_clock, radio_models,
            settling_us);
  auto& [sample_rate, tx_full_scale_dbm, path_gain_db, noise_dbm, fading, geometry, ris, clock,
         front_end, interference, trace] = settings;
  visit_all(sample_rate, tx_full_scale_dbm, path_gain_db, noise_dbm, fading, ris, clock, front_end);
  auto& [device_count, nearest_m, farthest_m, path_loss_exponent, distances_m] = geometry;
  visit_all(device_count, nearest_m, farthest_m, path_loss_exponent, distances_m);
  auto& [kind, inr_db, duty_cycle, recording] = interference;
  visit_all(kind, inr_db, duty_cycle, recording);
  auto& [gains, delays_s, trace_device_count, interval_s, max_relative_change] = trace;
  visit_all(gains, delays_s, trace_device_count, interval_s, max_relative_change);
}

/// Every field starts at a multiple of 8 bytes.
std::size_t pad_field_size(std::size_t byte_count) { return ceil_div(byte_count, 8UZ) * 8; }

struct FieldWriter {
  std::byte* memory;
  std::size_t offset = 0;

  void write_bytes(std::span<const std::byte> bytes) {
    if (memory != nullptr) std::ranges::copy(bytes, memory + offset);
    offset += pad_field_size(bytes.size());
  }

  template <class T>
  void operator()(const T& field) {
    static_assert(std::is_trivially_copyable_v<T>);
    write_bytes(std::as_bytes(std::span(&field, 1)));
  }

  template <class T>
  void operator()(const emulator::SharedArray<T>& array) {
    (*this)(array.size());
    write_bytes(std::as_bytes(array.get_span()));
  }
};

struct FieldReader {
  std::span<const std::byte> memory;
  std::shared_ptr<const void> owner;
  bool is_truncated = false;

  /// Returns null, and sets is_truncated, if fewer than `count` elements remain.
  const std::byte* consume_elements(std::size_t count, std::size_t element_size) {
    is_truncated |= count > memory.size() / element_size;
    if (is_truncated) return nullptr;
    const std::byte* first = memory.data();
    memory = memory.subspan(std::min(memory.size(), pad_field_size(count * element_size)));
    return first;
  }

  template <class T>
  void operator()(T& field) {
    if (const std::byte* bytes = consume_elements(1, sizeof(T)))
      std::memcpy(&field, bytes, sizeof(T));
  }

  template <class T>
  void operator()(emulator::SharedArray<T>& array) {
    std::size_t size = 0;
    (*this)(size);
    const std::byte* bytes = consume_elements(size, sizeof(T));
    if (bytes != nullptr && size > 0) array = {{reinterpret_cast<const T*>(bytes), size}, owner};
  }
};

}  // namespace

std::size_t encode_config(EmulatorConfig config, std::byte* memory) {
  FieldWriter writer{memory};
  visit_fields(config, writer);
  return writer.offset;
}

std::optional<EmulatorConfig> decode_config(std::span<const std::byte> memory,
                                            const std::shared_ptr<const void>& owner) {
  EmulatorConfig config;
  FieldReader reader{memory, owner};
  visit_fields(config, reader);
  return reader.is_truncated ? std::nullopt : std::optional(config);
}

}  // namespace airsum::hw::virtual_usrp
