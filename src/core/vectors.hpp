#pragma once

#include <span>
#include <vector>

#include "core/buffer.hpp"

namespace airsum {

/// The sum of squares, accumulated in double precision so that no float value overflows it.
double compute_squared_norm(std::span<const float> values);

double compute_squared_distance(std::span<const float> a, std::span<const float> b);

/// sum += weight * values
void add_scaled(std::span<float> sum, std::span<const float> values, float weight);

void scale_values(std::span<float> values, float factor);

/// A non-owning view of one device's values.
using RowView = std::span<const float>;

/// Accumulates in double precision. All rows have the same length. `weights`, if not empty, replace
/// the uniform weight 1 / rows.size().
void compute_row_mean(std::span<const RowView> rows, Buffer<float>& mean,
                      std::span<const double> weights = {});

/// Computes the unweighted mean and the L2 norm of each row in one pass.
void compute_mean_and_norms(std::span<const RowView> rows, Buffer<float>& mean,
                            std::vector<double>& norms);

/// `values` must not be empty.
double median(std::vector<double> values);

}  // namespace airsum
