// Validation of user-supplied matrices and their conversion to single precision.

#pragma once

#include <functional>
#include <span>

#include "core/buffer.hpp"

namespace airsum::io {

struct MatrixShape {
  std::size_t row_count;
  std::size_t column_count;
  bool is_fortran_order;
};

struct MatrixLimits {
  std::size_t max_rows;
  std::size_t max_columns;
  std::size_t reserved_columns = 0;  ///< Extra capacity of each row, to avoid reallocation
};

/// Throws FormatError unless `dimensions` describes a non-empty matrix within `limits`.
void check_shape(std::span<const std::size_t> dimensions, const MatrixLimits& limits);

/// Returns true only if fill_rows accepts every matrix with these row norms (a sufficient
/// condition).
bool are_norms_in_range(std::span<const double> norms, std::size_t column_count);

/// Returns `count` values from index `first` in storage order, as a view of `scratch` or of the
/// source's memory. Must be thread-safe.
template <class Float>
using ValueSource = std::function<std::span<const Float>(std::size_t first, std::size_t count,
                                                         Buffer<Float>& scratch)>;

/// Instantiated for float and double. Throws FormatError unless every value is finite and the
/// largest magnitude is 0 or between 1e-30 and 1e30.
template <class Float>
void fill_rows(const MatrixShape& shape, const MatrixLimits& limits,
               const ValueSource<Float>& source, std::vector<Buffer<float>>& rows);

}  // namespace airsum::io
