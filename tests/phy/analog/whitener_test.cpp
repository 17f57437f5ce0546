#include "phy/analog/whitener.hpp"

#include <numeric>

#include "tests/support/property.hpp"
#include "tests/support/signals.hpp"

namespace airsum::phy {
namespace {

using namespace test;

constexpr int kValuesPerSymbol = kDefaultNumerology.get_active_subcarrier_count();

Buffer<float> whiten_values(Buffer<float> values, std::uint32_t round) {
  const Whitener whitener(values.size(), round);
  Buffer<float> whitened(values.size());
  whitener.spread_values(values, 1);
  whitener.gather_interleaved(values, 0, whitened);
  return whitened;
}

AIRSUM_PROPERTY(Whitener, PreservesNormAndInvertsInChunks, (std::uint32_t round)) {
  const std::size_t size = std::size_t{kValuesPerSymbol} * generate_in_range(1, 150);
  const std::size_t split_index =
      Whitener::kGroupSize * generate_in_range(0, static_cast<int>(size / Whitener::kGroupSize));
  const Buffer<float> values = make_gaussian_vector(size, round);
  Buffer<float> whitened = whiten_values(values, round);
  RC_ASSERT(std::abs(compute_squared_norm(whitened) / compute_squared_norm(values) - 1) < 1e-5);

  const Whitener whitener(size, round);
  Buffer<float> recovered(size);
  whitener.scatter_interleaved(std::span(whitened).subspan(split_index), split_index, recovered);
  whitener.scatter_interleaved(std::span(whitened).first(split_index), 0, recovered);
  whitener.despread_values(recovered, 1);
  RC_ASSERT(compute_nmse_db(recovered, values) < -120);
}

AIRSUM_PROPERTY(Whitener, IsLinear, (std::uint32_t round)) {
  const std::size_t size = std::size_t{kValuesPerSymbol} * generate_in_range(1, 50);
  Buffer<float> a = make_gaussian_vector(size, 1);
  const Buffer<float> b = make_gaussian_vector(size, 2);
  Buffer<float> sum_of_whitened = whiten_values(a, round);
  add_scaled(sum_of_whitened, whiten_values(b, round), 1);
  add_scaled(a, b, 1);
  RC_ASSERT(compute_nmse_db(sum_of_whitened, whiten_values(a, round)) < -120);
}

AIRSUM_PROPERTY(Whitener, SpreadsOneHotVectorOverAllSymbols, (std::uint32_t round)) {
  const int symbol_count = generate_in_range(2, 600);
  Buffer<float> values(std::size_t{kValuesPerSymbol} * symbol_count, 0);
  values[generate_in_range(0, kValuesPerSymbol * symbol_count - 1)] = 1;
  const Buffer<float> whitened = whiten_values(values, round);
  for (std::size_t first = 0; first < whitened.size(); first += kValuesPerSymbol) {
    RC_ASSERT(compute_squared_norm(std::span(whitened).subspan(first, kValuesPerSymbol)) *
                  symbol_count <
              3);
  }
}

TEST(Whitener, MatchesDocumentedVector) {
  Buffer<float> values(400, 0);
  std::iota(values.begin(), values.begin() + 300, 1);
  const Buffer<float> whitened = whiten_values(values, 7);
  EXPECT_NEAR(whitened[0], 1.5, 1e-3);
  EXPECT_NEAR(whitened[9], 66.5, 1e-3);
  EXPECT_NEAR(whitened[200], -68, 1e-3);
  EXPECT_NEAR(whitened[399], -189.75, 1e-3);
}

}  // namespace
}  // namespace airsum::phy
