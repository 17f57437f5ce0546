#include "io/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/binary_archive.hpp"
#include "core/simd.hpp"
#include "core/threading/parallel.hpp"
#include "core/units.hpp"

namespace airsum::io {
namespace {

constexpr double kMinMagnitude = 1e-30;
constexpr double kMaxMagnitude = 1e30;

/// Compares magnitudes by their IEEE 754 bit patterns, which have the same order, with NaN above
/// infinity.
template <class Float, class Bits>
AIRSUM_INLINE double convert_to_float(std::span<const Float> values, std::size_t stride,
                                      std::span<float> out) {
  Bits max_bits = 0;
  for (std::size_t i = 0; i < out.size(); ++i) {
    const Float value = values[i * stride];
    max_bits = std::max(max_bits, std::bit_cast<Bits>(value) & std::numeric_limits<Bits>::max());
    out[i] = static_cast<float>(value);
  }
  return std::bit_cast<Float>(max_bits);
}

/// Copies every `stride`th value to `out` and returns the largest magnitude.
AIRSUM_SIMD double convert_to_float(std::span<const float> values, std::size_t stride,
                                    std::span<float> out) {
  return convert_to_float<float, std::int32_t>(values, stride, out);
}

AIRSUM_SIMD double convert_to_float(std::span<const double> values, std::size_t stride,
                                    std::span<float> out) {
  return convert_to_float<double, std::int64_t>(values, stride, out);
}

template <class Float>
[[noreturn]] void throw_invalid_value(std::span<const Float> values, std::size_t stride,
                                      std::size_t row, std::size_t column) {
  std::size_t index = 0;
  for (; index + stride < values.size() && std::abs(values[index]) <= Float{kMaxMagnitude};
       index += stride)
    ++column;
  throw FormatError(fmt::format(
      "the value at [{}, {}] is {}; values must be finite and at most 1e30 in magnitude", row,
      column, std::isnan(values[index]) ? "NaN" : fmt::to_string(values[index])));
}

}  // namespace

void check_shape(std::span<const std::size_t> dimensions, const MatrixLimits& limits) {
  if (dimensions.size() != 2 || dimensions[0] == 0 || dimensions[1] == 0) {
    throw FormatError(
        fmt::format("its shape is ({}), but it must be (K, M): a row of values for each "
                    "device, and at least one of each",
                    fmt::join(dimensions, ", ")));
  }
  if (dimensions[0] <= limits.max_rows && dimensions[1] <= limits.max_columns) return;
  throw FormatError(fmt::format(
      "its shape is ({}, {}), but the limit on this link is {} rows (devices) of {} values",
      dimensions[0], dimensions[1], limits.max_rows, limits.max_columns));
}

bool are_norms_in_range(std::span<const double> norms, std::size_t column_count) {
  return std::ranges::all_of(norms, [](double norm) { return norm < kMaxMagnitude; }) &&
         std::ranges::max(norms) > 2 * kMinMagnitude * std::sqrt(column_count);
}

template <class Float>
void fill_rows(const MatrixShape& shape, const MatrixLimits& limits,
               const ValueSource<Float>& source, std::vector<Buffer<float>>& rows) {
  rows.resize(shape.row_count);
  for (Buffer<float>& row : rows) {
    row.reserve(shape.column_count + limits.reserved_columns);
    row.resize(shape.column_count);
  }
  // Each task converts one block of rows and columns, in chunks that fit in the cache.
  constexpr std::size_t kValuesPerTask = 1UZ << 19;
  const std::size_t stride = shape.is_fortran_order ? shape.row_count : 1;
  const std::size_t chunk_columns = ceil_div(1UZ << 16, stride);
  const std::size_t rows_per_task =
      shape.is_fortran_order ? shape.row_count : ceil_div(kValuesPerTask, shape.column_count);
  const std::size_t column_block_count = ceil_div(shape.column_count, kValuesPerTask);
  std::vector<double> task_maxima(ceil_div(shape.row_count, rows_per_task) * column_block_count);
  parallel_for(task_maxima.size(), kValuesPerTask, [&](std::size_t task) {
    const std::size_t first_row = task / column_block_count * rows_per_task;
    const std::size_t begin_column = task % column_block_count * kValuesPerTask;
    const std::size_t end_column = std::min(begin_column + kValuesPerTask, shape.column_count);
    Buffer<Float> scratch;
    for (std::size_t first = begin_column; first < end_column; first += chunk_columns) {
      const std::size_t width = std::min(chunk_columns, end_column - first);
      std::span<const Float> values;
      for (std::size_t k = first_row; k < std::min(first_row + rows_per_task, shape.row_count);
           ++k) {
        if (!shape.is_fortran_order) {
          values = source(k * shape.column_count + first, width, scratch);
        } else {
          values = k == 0 ? source(first * stride, width * stride, scratch) : values.subspan(1);
        }
        const double chunk_maximum = convert_to_float(values, stride, {&rows[k][first], width});
        if (!(chunk_maximum <= Float{kMaxMagnitude})) throw_invalid_value(values, stride, k, first);
        task_maxima[task] = std::max(task_maxima[task], chunk_maximum);
      }
    }
  });

  const double max_magnitude = std::ranges::max(task_maxima);
  if (max_magnitude > 0 && max_magnitude < Float{kMinMagnitude}) {
    throw FormatError(
        fmt::format("its largest magnitude is {:g}, below the limit of 1e-30", max_magnitude));
  }
}

template void fill_rows(const MatrixShape&, const MatrixLimits&, const ValueSource<float>&,
                        std::vector<Buffer<float>>&);
template void fill_rows(const MatrixShape&, const MatrixLimits&, const ValueSource<double>&,
                        std::vector<Buffer<float>>&);

}  // namespace airsum::io
