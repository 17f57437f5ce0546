#include "phy/channel_estimation.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <bit>

#include "core/simd.hpp"
#include "core/vectors.hpp"
#include "dsp/fft.hpp"
#include "dsp/table_cache.hpp"
#include "phy/subcarrier_kernels.hpp"

namespace airsum::phy {
namespace {

constexpr int kMaxOrder = ChannelFit::kMaxOrder;
static_assert(kMaxOrder < kMinActiveSubcarrierCount, "the fit residual estimates the noise");

/// Delay bins per tick in the search for the strongest path.
constexpr std::size_t kDelayOversampling = 4;
static_assert(kDelayOversampling * kMaxFftSize <= dsp::Fft::kMaxSize);

/// The penalty per coefficient, in noise variances. Akaike's value of 2 overfits flat channels.
constexpr double kOrderPenalty = 2.5;

/// Orthonormal polynomials over the active subcarriers.
struct PolynomialBasis {
  explicit PolynomialBasis(int count) {
    Eigen::VectorXd frequency(count);
    for (int i = 0; i < count / 2; ++i) {
      frequency[count / 2 + i] = i + 1;
      frequency[count / 2 - 1 - i] = -(i + 1);
    }
    const int column_count = get_max_response_order(count);
    Eigen::MatrixXd columns(count, column_count);
    Eigen::VectorXd next = Eigen::VectorXd::Ones(count);
    for (int n = 0; n < column_count; ++n) {
      // The subcarriers are symmetric, so Stieltjes' recurrence has no term in column n - 1.
      if (n > 1) next -= columns.col(n - 2).dot(next) * columns.col(n - 2);
      columns.col(n) = next.normalized();
      next = frequency.cwiseProduct(columns.col(n));
    }
    polynomials = columns.cast<float>();
    for (int parity = 0; parity < 2; ++parity) {
      lower_sidebands[parity] =
          polynomials(Eigen::seqN(0, count / 2), Eigen::seqN(parity, kMaxOrder / 2, 2))
              .eval()
              .transpose();
    }
  }

  Eigen::MatrixXf polynomials;  ///< One per column
  /// The even and the odd polynomials on the lower sideband, one per row.
  std::array<Eigen::MatrixXf, 2> lower_sidebands;
};

const PolynomialBasis& get_polynomial_basis(const Numerology& numerology) {
  return dsp::get_cached_table<PolynomialBasis, kMaxActiveSubcarrierCount>(
      numerology.get_active_subcarrier_count());
}

/// output = the sum over n of weights[n] times column n of `matrix`.
template <class Size>
AIRSUM_INLINE void sum_weighted_columns(Size size, const float* matrix,
                                        std::span<const Sample> weights, Sample* output,
                                        std::size_t output_stride = 1) {
  const std::size_t row_count = size.get_value();
  std::array<float, Size::kCapacity> re{};
  std::array<float, Size::kCapacity> im{};
  for (const Sample weight : weights) {
#pragma omp simd
    for (std::size_t i = 0; i < row_count; ++i) {
      re[i] += weight.real() * matrix[i];
      im[i] += weight.imag() * matrix[i];
    }
    matrix += row_count;
  }
  for (std::size_t i = 0; i < row_count; ++i) output[i * output_stride] = {re[i], im[i]};
}

// Even polynomials depend only on the sums of mirrored subcarriers, and odd ones on the
// differences.
template <class Size>
AIRSUM_SIMD void project_onto_basis(Size size, const PolynomialBasis& basis, const Sample* values,
                                    ChannelFit& fit) {
  const std::size_t count = size.get_value();
  std::array<std::array<Sample, Size::kCapacity / 2>, 2> folded;
  for (std::size_t i = 0; i < count / 2; ++i) {
    folded[0][i] = values[i] + values[count - 1 - i];
    folded[1][i] = values[i] - values[count - 1 - i];
  }
  for (int parity = 0; parity < 2; ++parity) {
    sum_weighted_columns(dsp::StaticSize<kMaxOrder / 2>(), basis.lower_sidebands[parity].data(),
                         {folded[parity].data(), count / 2}, &fit.coefficients[parity], 2);
  }
}

template <class Size>
AIRSUM_SIMD void sum_polynomials(Size size, const PolynomialBasis& basis,
                                 std::span<const Sample> coefficients, Sample* values) {
  sum_weighted_columns(size, basis.polynomials.data(), coefficients, values);
}

/// `size` is a power of two.
template <class Size>
AIRSUM_SIMD int find_peak_index(Size size, const float* interleaved) {
  // Non-negative floats order like their bit patterns. With the index in the lowest bits, one
  // integer maximum finds both the peak and its index.
  const auto count = static_cast<std::int32_t>(size.get_value());
  const float* x = interleaved;
  std::int32_t best = 0;
  for (std::int32_t i = 0; i < count; ++i, x += 2) {
    const auto bits = std::bit_cast<std::int32_t>(x[0] * x[0] + x[1] * x[1]);
    best = std::max(best, (bits & -count) | i);
  }
  return best % count;
}

struct PathEstimate {
  double delay_ticks;
  double energy;
};

template <class Size>
PathEstimate search_delay_profile(Size size, const Spectrum& response) {
  const auto bin_count = static_cast<int>(size.get_value());
  const std::size_t width = response.size() / 2;
  dsp::FftArray<Size::kCapacity> bins{};
  dsp::FftArray<Size::kCapacity> profile;
  std::copy_n(response.begin(), width, &bins[bin_count - width]);
  std::copy_n(&response[width], width, &bins[1]);
  dsp::Fft(bin_count).transform_inverse(bins, profile);
  const int peak = find_peak_index(size, as_interleaved_floats(profile).data());
  const auto get_magnitude = [&](int offset) {
    return double{std::abs(profile[(peak + offset + bin_count) % bin_count])};
  };
  const double curvature = 2 * get_magnitude(0) - get_magnitude(-1) - get_magnitude(1);
  const double vertex =
      curvature > 0 ? (get_magnitude(1) - get_magnitude(-1)) / (2 * curvature) : 0;
  return {std::remainder(peak + vertex, bin_count) / kDelayOversampling,
          get_magnitude(0) * get_magnitude(0) / static_cast<double>(response.size())};
}

PathEstimate find_strongest_path(const Numerology& numerology, const Spectrum& response) {
  return dsp::dispatch_on_size<kDelayOversampling * kDefaultNumerology.get_fft_size(),
                               kDelayOversampling * kMaxFftSize>(
      kDelayOversampling * numerology.get_fft_size(),
      [&](auto size) { return search_delay_profile(size, response); });
}

int select_order(const std::array<Sample, kMaxOrder>& coefficients, double noise_variance) {
  int best_order = 1;
  double score = 0;
  double best_score = 0;
  for (int n = 1; n < kMaxOrder; ++n) {
    score += std::norm(coefficients[n]) - kOrderPenalty * noise_variance;
    if (score > best_score) {
      best_score = score;
      best_order = n + 1;
    }
  }
  return best_order;
}

}  // namespace

ChannelEstimate estimate_channel(const Numerology& numerology, const Spectrum& rx_symbols,
                                 const Spectrum& pilot) {
  const int count = numerology.get_active_subcarrier_count();
  Spectrum raw_response = remove_pilot(rx_symbols, pilot);
  const PathEstimate path = find_strongest_path(numerology, raw_response);
  apply_delay(numerology, raw_response, -path.delay_ticks);

  ChannelFit fit{.delay_ticks = path.delay_ticks};
  dispatch_on_subcarrier_count(count, [&](auto size) {
    project_onto_basis(size, get_polynomial_basis(numerology), raw_response.data(), fit);
  });
  const double total_energy = count * compute_mean_power(raw_response);
  const double residual_energy =
      total_energy - compute_squared_norm(as_interleaved_floats(fit.coefficients));
  // Clamp the residual energy to at least 1e-6 x total (float32 rounding) and 1e-20 (all-zero
  // input).
  const double noise_variance =
      std::max({residual_energy, 1e-6 * total_energy, 1e-20}) / (count - kMaxOrder);
  fit.order = select_order(fit.coefficients, noise_variance);
  return {evaluate_channel_fit(numerology, fit), fit, noise_variance, path.energy / noise_variance};
}

double ChannelEstimate::get_mean_power() const {
  return compute_squared_norm(as_interleaved_floats(std::span(fit.coefficients).first(fit.order))) /
         static_cast<double>(response.size());
}

std::span<const float> get_polynomial_values(const Numerology& numerology) {
  const Eigen::MatrixXf& polynomials = get_polynomial_basis(numerology).polynomials;
  return {polynomials.data(), static_cast<std::size_t>(polynomials.size())};
}

Spectrum evaluate_polynomials(const Numerology& numerology,
                              const ResponseCoefficients& coefficients) {
  Spectrum response = Spectrum::make_for_overwrite(numerology.get_active_subcarrier_count());
  dispatch_on_subcarrier_count(response.size(), [&](auto size) {
    sum_polynomials(size, get_polynomial_basis(numerology),
                    {coefficients.data(), coefficients.size()}, response.data());
  });
  return response;
}

Spectrum evaluate_channel_fit(const Numerology& numerology, const ChannelFit& fit) {
  Spectrum response = evaluate_polynomials(
      numerology, {fit.coefficients.begin(), fit.coefficients.begin() + fit.order});
  apply_delay(numerology, response, fit.delay_ticks);
  return response;
}

void ChannelEstimate::scale_amplitude(double factor) {
  scale_values(as_interleaved_floats(response), static_cast<float>(factor));
  scale_values(as_interleaved_floats(fit.coefficients), static_cast<float>(factor));
  noise_variance *= factor * factor;
}

}  // namespace airsum::phy
