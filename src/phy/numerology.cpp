#include "phy/numerology.hpp"

#include <format>

#include "core/error.hpp"

namespace airsum::phy {

void Numerology::throw_invalid_fft_size() const {
  throw InputError(std::format("invalid fft_size={}: expected a power of two from {} to {}",
                               fft_size_, std::bit_ceil(unsigned{kMinActiveSubcarrierCount}),
                               kMaxFftSize));
}

void Numerology::throw_invalid_cp_length() const {
  throw InputError(std::format("invalid cp_length={}: expected {} to {} for fft_size={}",
                               cp_length_, kWindowBackoff + 1, get_max_cp_length(), fft_size_));
}

void Numerology::throw_invalid_subcarrier_count() const {
  throw InputError(std::format(
      "invalid active_subcarrier_count={}: expected a multiple of {} from {} to {} for fft_size={}",
      active_subcarrier_count_, kSubcarrierGranularity, kMinActiveSubcarrierCount,
      get_max_subcarrier_count(), fft_size_));
}

}  // namespace airsum::phy
