#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "phy/numerology.hpp"

namespace airsum {
class Archive;
}

namespace airsum::phy {

/// One value per active subcarrier, lowest frequency first. A mean square of 1 is peak power at a
/// transmitter and 0 dBFS at a receiver. The storage is inline, so a spectrum never allocates, and
/// only the first size() values are initialised or copied.
class Spectrum {
 public:
  using value_type = Sample;

  explicit Spectrum(const Numerology& numerology, Sample value = {})
      : Spectrum(static_cast<std::size_t>(numerology.get_active_subcarrier_count()), value) {}
  explicit Spectrum(std::size_t size, Sample value = {}) : Spectrum(Uninitialized(), size) {
    fill(value);
  }
  /// For a result whose values are all overwritten.
  static Spectrum make_for_overwrite(std::size_t size) { return {Uninitialized(), size}; }

  Spectrum(const Spectrum& other) noexcept : size_(other.size_) {
    std::copy_n(other.data(), size_, data());
  }
  Spectrum& operator=(const Spectrum& other) noexcept {
    if (this == &other) return *this;
    size_ = other.size_;
    std::copy_n(other.data(), size_, data());
    return *this;
  }
  ~Spectrum() = default;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Sample* data() { return reinterpret_cast<Sample*>(storage_.data()); }
  [[nodiscard]] const Sample* data() const {
    return reinterpret_cast<const Sample*>(storage_.data());
  }
  [[nodiscard]] Sample* begin() { return data(); }
  [[nodiscard]] const Sample* begin() const { return data(); }
  [[nodiscard]] Sample* end() { return data() + size_; }
  [[nodiscard]] const Sample* end() const { return data() + size_; }
  Sample& operator[](std::size_t index) { return std::span(data(), size_)[index]; }
  const Sample& operator[](std::size_t index) const { return std::span(data(), size_)[index]; }

  void fill(Sample value) { std::fill_n(data(), size_, value); }

  bool operator==(const Spectrum& other) const { return std::ranges::equal(*this, other); }

 private:
  struct Uninitialized {};

  Spectrum(Uninitialized /*tag*/, std::size_t size) : size_(size) {
    if (size > kMaxActiveSubcarrierCount) throw_invalid_size(size);
  }
  [[noreturn]] static void throw_invalid_size(std::size_t size);

  std::size_t size_;
  /// Bytes, because the default constructor of Sample would zero the whole capacity.
  alignas(16) std::array<std::byte, kMaxActiveSubcarrierCount * sizeof(Sample)> storage_;
};

/// The values without a length, so `spectrum` must have its size before it is read.
void serialize(Archive& archive, Spectrum& spectrum);
void serialize_optional_spectrum(Archive& archive, std::optional<Spectrum>& spectrum,
                                 const Numerology& numerology);

inline Spectrum make_unit_response(const Numerology& numerology) { return Spectrum(numerology, 1); }

/// Multiplies `spectrum` by the frequency response of a delay of `delay_ticks`.
void apply_delay(const Numerology& numerology, Spectrum& spectrum, double delay_ticks);

Spectrum multiply_elementwise(const Spectrum& a, const Spectrum& b);

/// Divides `rx_symbols` by a unit-magnitude `pilot`.
Spectrum remove_pilot(const Spectrum& rx_symbols, const Spectrum& pilot);

double compute_mean_power(const Spectrum& spectrum);

/// The least-squares gain g that minimises |spectrum - g * reference|^2.
std::complex<double> estimate_complex_gain(const Spectrum& spectrum, const Spectrum& reference);

}  // namespace airsum::phy
