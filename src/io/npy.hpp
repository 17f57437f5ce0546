#pragma once

#include <complex>
#include <filesystem>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "io/files.hpp"
#include "io/matrix.hpp"

namespace airsum::io {

enum class Precision : std::uint8_t { float32, float64 };

struct Matrix {
  std::vector<Buffer<float>> rows;
  Precision precision;  ///< The dtype of the file
};

/// Reads a two-dimensional NumPy array of float32 or float64, in C or Fortran order and either byte
/// order. Values are validated by fill_rows.
Matrix read_npy(const std::filesystem::path& path, const MatrixLimits& limits);

struct DoubleMatrix {
  std::size_t column_count;
  Buffer<double> values;  ///< Row-major
};

/// Like read_npy, but in double precision and without validation of the values.
DoubleMatrix read_npy_as_double(const std::filesystem::path& path, const MatrixLimits& limits);

struct ComplexArray {
  std::vector<std::size_t> shape;
  std::vector<std::complex<float>> values;  ///< In C order
};

/// Reads a NumPy array of complex64 or complex128 with any number of axes, in C or Fortran order
/// and either byte order. The values are not validated.
ComplexArray read_complex_npy(const std::filesystem::path& path, std::size_t max_value_count);

/// Returns true if the file starts with the NumPy signature.
bool is_npy_file(const std::filesystem::path& path);

/// Writes a one-dimensional array.
void write_npy(const std::filesystem::path& path, std::span<const float> values,
               Precision precision = Precision::float32);

/// Writes a two-dimensional float32 array row by row. The file is created atomically by `finish`.
class NpyRowWriter {
 public:
  explicit NpyRowWriter(const std::filesystem::path& path);

  void append(std::span<const float> row);
  void finish();

 private:
  AtomicFileWriter writer_;
  std::size_t row_count_ = 0;
  std::size_t column_count_ = 0;
};

}  // namespace airsum::io
