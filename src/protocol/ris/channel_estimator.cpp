#include "protocol/ris/channel_estimator.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <boost/math/special_functions/prime.hpp>

namespace airsum::protocol {
namespace {

/// The direct path and its drift precede the groups in the vector of unknowns.
constexpr int kDirectUnknownCount = 2;

/// Returns the smallest prime >= `min_value` that is 3 modulo 4, as a Legendre sequence requires.
int find_legendre_prime(int min_value) {
  for (unsigned n = 0;; ++n) {
    const auto prime = static_cast<int>(boost::math::prime(n));
    if (prime >= min_value && prime % 4 == 3) return prime;
  }
}

/// Returns each column's projection on the first principal component, found by power iteration.
Eigen::VectorXcf project_on_principal_component(
    const Eigen::Map<const Eigen::MatrixXcf>& responses) {
  const Eigen::MatrixXcf deviations = responses.colwise() - responses.rowwise().mean();
  Eigen::Index largest_column = 0;
  deviations.colwise().squaredNorm().maxCoeff(&largest_column);
  Eigen::VectorXcf component = deviations.col(largest_column).normalized();
  for (int iteration = 0; iteration < 3; ++iteration) {
    const Eigen::VectorXcf projections = deviations.adjoint() * component;
    component = (deviations * projections).normalized();
  }
  return responses.transpose() * component.conjugate();
}

}  // namespace

RisChannelEstimator::RisChannelEstimator(const RisSpecification& shape, int group_size)
    : shape_(shape),
      group_size_(group_size),
      group_count_(ceil_div(shape.element_count, group_size)),
      signs_(find_legendre_prime(group_count_ + group_count_ / 16 + 4), -1) {
  for (std::size_t n = 0; n < signs_.size(); ++n) signs_[n * n % signs_.size()] = 1;
  Eigen::MatrixXf design(get_pattern_count(), kDirectUnknownCount + group_count_);
  design.col(0).setOnes();
  design.col(1).setLinSpaced(-1, 0);
  for (int group_index = 0; group_index < group_count_; ++group_index) {
    for (int pattern_index = 0; pattern_index < get_pattern_count(); ++pattern_index)
      design(pattern_index, kDirectUnknownCount + group_index) =
          get_sign(pattern_index, group_index);
  }
  const Eigen::MatrixXf pseudoinverse =
      (design.transpose() * design).llt().solve(design.transpose());
  pseudoinverse_.assign(pseudoinverse.data(), pseudoinverse.data() + pseudoinverse.size());
}

RisPattern RisChannelEstimator::get_pattern(int pattern_index) const {
  RisPattern states(group_count_);
  for (int group_index = 0; group_index < group_count_; ++group_index)
    states[group_index] =
        get_sign(pattern_index, group_index) > 0 ? 0 : shape_.get_phase_count() / 2;
  RisPattern pattern(shape_.element_count);
  control::expand_group_states(states, group_size_, pattern);
  return pattern;
}

// The pilot sequence is not removed from the responses, because it is the same for every pattern.
void RisChannelEstimator::add_measurement(int pattern_index, int device_count,
                                          std::span<const phy::Spectrum> rx_pilots) {
  responses_.resize(device_count);
  for (int participant_index = 0; participant_index < device_count; ++participant_index) {
    const phy::Spectrum& rx_pilot = rx_pilots[participant_index];
    std::vector<Sample>& response = responses_[participant_index];
    response.resize(get_pattern_count() * rx_pilot.size());
    std::ranges::copy(rx_pilot, &response[pattern_index * rx_pilot.size()]);
  }
}

control::CascadedChannel RisChannelEstimator::estimate_channels() const {
  const Eigen::Map<const Eigen::MatrixXf> pseudoinverse(
      pseudoinverse_.data(), kDirectUnknownCount + group_count_, get_pattern_count());
  const std::size_t device_count = responses_.size();
  control::CascadedChannel channels{std::vector<Sample>(device_count),
                                    std::vector<Sample>(group_count_ * device_count)};
  for (std::size_t device_index = 0; device_index < device_count; ++device_index) {
    const Eigen::VectorXcf unknowns =
        pseudoinverse *
        project_on_principal_component({responses_[device_index].data(),
                                        std::ssize(responses_[device_index]) / get_pattern_count(),
                                        get_pattern_count()});
    channels.direct[device_index] = unknowns[0];
    for (int group_index = 0; group_index < group_count_; ++group_index)
      channels.paths[group_index * device_count + device_index] =
          unknowns[kDirectUnknownCount + group_index];
  }
  return channels;
}

}  // namespace airsum::protocol
