#include "protocol/ris/channel_estimator.hpp"

#include "core/random.hpp"
#include "tests/support/property.hpp"

namespace airsum::protocol {
namespace {

AIRSUM_PROPERTY(RisChannelEstimator, EstimatesEachGroupWhileTheDirectPathDrifts,
                (std::uint64_t seed)) {
  const RisSpecification shape{test::generate_in_range(1, 60), test::generate_in_range(1, 3)};
  const int group_size = test::generate_in_range(1, 4);
  Random random{Seed(seed)};
  const Sample direct(random.draw_complex_normal());
  const Sample drift(0.3 * random.draw_complex_normal());
  std::vector<Sample> elements(shape.element_count);
  std::vector<Sample> groups(ceil_div(shape.element_count, group_size));
  for (int element_index = 0; Sample& path : elements)
    groups[element_index++ / group_size] += path = Sample(0.03 * random.draw_complex_normal());

  RisChannelEstimator estimator(shape, group_size);
  for (int pattern_index = 0; pattern_index < estimator.get_pattern_count(); ++pattern_index) {
    Sample gain = direct + drift * static_cast<float>(
                                       1 - pattern_index / (estimator.get_pattern_count() - 1.0));
    for (int element_index = 0; const std::uint8_t state : estimator.get_pattern(pattern_index))
      gain += shape.get_reflection_coefficient(state) * elements[element_index++];
    phy::Spectrum rx_pilot = phy::get_pilot(phy::kDefaultNumerology, 1);
    for (Sample& value : rx_pilot) value *= gain;
    estimator.add_measurement(pattern_index, 1, {&rx_pilot, 1});
  }

  // The estimate has an arbitrary common scale and phase.
  const control::CascadedChannel estimate = estimator.estimate_channels();
  for (std::size_t group_index = 0; group_index < groups.size(); ++group_index) {
    RC_ASSERT(std::abs(estimate.paths[group_index] * direct / estimate.direct[0] -
                       groups[group_index]) < 1e-3);
  }
}

}  // namespace
}  // namespace airsum::protocol
