#include "io/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <charconv>

#include "core/binary_archive.hpp"
#include "core/error.hpp"
#include "io/files.hpp"

namespace airsum::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxHeaderBytes = 65'536;

struct Header {
  Precision precision;
  bool is_big_endian;
  bool is_fortran_order;
  std::size_t row_count;
  std::size_t column_count;
  std::size_t data_offset;
};

/// Returns the text after `key` and its colon in the header's Python dictionary.
std::string_view find_header_field(const File& file, std::string_view text, std::string_view key) {
  const std::size_t start = text.find_first_not_of(": ", text.find(':', text.find(key)));
  if (start == std::string_view::npos)
    file.throw_read_error(fmt::format("its header has no '{}'", key));
  return text.substr(start);
}

std::vector<std::size_t> parse_shape(const File& file, std::string_view text) {
  std::vector<std::size_t> shape;
  if (!text.starts_with('(')) file.throw_read_error("the shape in its header is malformed");
  for (text.remove_prefix(1); !text.starts_with(')');) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc()) file.throw_read_error("the shape in its header is malformed");
    text.remove_prefix(std::min(text.size(), text.find_first_not_of("L, ", end - text.begin())));
  }
  return shape;
}

/// The Python dictionary at the start of the file.
struct HeaderText {
  std::string text;
  std::size_t data_offset;
};

HeaderText read_header_text(const File& file) {
  std::array<unsigned char, 12> preamble{};
  if (file.size() == 0) file.throw_read_error("it is empty");
  file.read(0, preamble.data(), std::min(preamble.size(), file.size()));
  if (std::string_view(reinterpret_cast<const char*>(preamble.data()), kMagic.size()) != kMagic) {
    file.throw_read_error(preamble[0] == 'P' && preamble[1] == 'K'
                              ? "it is a .npz archive; save the one array with numpy.save"
                              : "it is not a NumPy .npy file");
  }
  if (file.size() < preamble.size()) file.throw_read_error("it is truncated");
  const bool has_16_bit_length = preamble[6] < 2;
  const std::size_t length = has_16_bit_length ? boost::endian::load_little_u16(&preamble[8])
                                               : boost::endian::load_little_u32(&preamble[8]);
  if (length > kMaxHeaderBytes)
    file.throw_read_error("its header is longer than the limit of 64 KiB");
  const std::size_t offset = has_16_bit_length ? 10 : 12;
  std::string text(length, ' ');
  file.read(offset, text.data(), length);
  return {std::move(text), offset + length};
}

std::string_view parse_dtype(const File& file, std::string_view text) {
  const std::string_view type = find_header_field(file, text, "descr").substr(1, 16);
  return type.substr(0, type.find_first_of("'\""));
}

Header read_header(const File& file, const MatrixLimits& limits) {
  const auto [text, data_offset] = read_header_text(file);
  const std::string_view type = parse_dtype(file, text);
  if (type != "<f4" && type != "<f8" && type != ">f4" && type != ">f8") {
    file.throw_read_error(
        fmt::format("its dtype is '{}', but it must be float32 or float64", type));
  }
  const std::vector shape = parse_shape(file, find_header_field(file, text, "shape"));
  check_shape(shape, limits);
  return {type[2] == '4' ? Precision::float32 : Precision::float64,
          type[0] == '>',
          find_header_field(file, text, "fortran_order").starts_with("True"),
          shape[0],
          shape[1],
          data_offset};
}

template <class Float>
std::span<const Float> read_values(const File& file, const Header& header, std::size_t first,
                                   std::size_t count, Buffer<Float>& values) {
  values.resize(count);
  file.read(header.data_offset + first * sizeof(Float), values.data(), count * sizeof(Float));
  if (header.is_big_endian) {
    for (Float& value : values) boost::endian::endian_reverse_inplace(value);
  }
  return values;
}

template <class Float>
void read_rows(const File& file, const Header& header, const MatrixLimits& limits,
               std::vector<Buffer<float>>& rows) {
  fill_rows<Float>({header.row_count, header.column_count, header.is_fortran_order}, limits,
                   std::bind_front(read_values<Float>, std::cref(file), header), rows);
}

template <class Float>
void read_row_major(const File& file, const Header& header, std::span<double> out) {
  constexpr std::size_t kBlockSize = 1UZ << 16;
  Buffer<Float> block;
  for (std::size_t index = 0; index < out.size();) {
    for (const Float value :
         read_values(file, header, index, std::min(kBlockSize, out.size() - index), block)) {
      out[header.is_fortran_order
              ? index % header.row_count * header.column_count + index / header.row_count
              : index] = value;
      ++index;
    }
  }
}

/// Fills `array.values`, which has the size of `array.shape`.
template <class Float>
void read_complex_values(const File& file, const Header& header, ComplexArray& array) {
  constexpr std::size_t kBlockSize = 1UZ << 16;
  const auto to_c_index = [&](std::size_t fortran_index) {
    std::size_t c_index = 0;
    for (const std::size_t extent : array.shape) {
      c_index = c_index * extent + fortran_index % extent;
      fortran_index /= extent;
    }
    return c_index;
  };
  Buffer<Float> block;
  for (std::size_t first = 0; first < array.values.size(); first += kBlockSize) {
    const std::size_t count = std::min(kBlockSize, array.values.size() - first);
    read_values(file, header, 2 * first, 2 * count, block);
    for (std::size_t n = 0; n < count; ++n) {
      array.values[header.is_fortran_order ? to_c_index(first + n) : first + n] = {
          static_cast<float>(block[2 * n]), static_cast<float>(block[2 * n + 1])};
    }
  }
}

/// Reads the header and checks that the file size matches it.
Header read_checked_header(const File& file, const MatrixLimits& limits) {
  const Header header = read_header(file, limits);
  const bool is_float32 = header.precision == Precision::float32;
  const std::size_t bytes =
      header.data_offset + header.row_count * header.column_count * (is_float32 ? 4 : 8);
  if (file.size() != bytes) {
    file.throw_read_error(
        fmt::format("it is {}: an array of {} x {} takes {} bytes, and the file has {}",
                    file.size() < bytes ? "truncated" : "longer than its header declares",
                    header.row_count, header.column_count, bytes, file.size()));
  }
  return header;
}

/// Version 1.0 and a header of 118 bytes, so that the data starts at byte 128.
std::string make_header(Precision precision, std::string_view shape) {
  return fmt::format("{}{}{:<117}\n", kMagic, std::string_view("\x01\x00\x76\x00", 4),
                     fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({}), }}",
                                 precision == Precision::float32 ? 4 : 8, shape));
}

}  // namespace

Matrix read_npy(const std::filesystem::path& path, const MatrixLimits& limits) {
  const File file = File::open(path);
  try {
    const Header header = read_checked_header(file, limits);
    Matrix matrix{{}, header.precision};
    (header.precision == Precision::float32 ? read_rows<float>
                                            : read_rows<double>)(file, header, limits, matrix.rows);
    return matrix;
  } catch (const FormatError& error) {
    file.throw_read_error(error.what());
  }
}

DoubleMatrix read_npy_as_double(const std::filesystem::path& path, const MatrixLimits& limits) {
  const File file = File::open(path);
  try {
    const Header header = read_checked_header(file, limits);
    DoubleMatrix matrix{header.column_count,
                        Buffer<double>(header.row_count * header.column_count)};
    (header.precision == Precision::float32 ? read_row_major<float>
                                            : read_row_major<double>)(file, header, matrix.values);
    return matrix;
  } catch (const FormatError& error) {
    file.throw_read_error(error.what());
  }
}

ComplexArray read_complex_npy(const std::filesystem::path& path, std::size_t max_value_count) {
  const File file = File::open(path);
  const auto [text, data_offset] = read_header_text(file);
  const std::string_view type = parse_dtype(file, text);
  if (type != "<c8" && type != "<c16" && type != ">c8" && type != ">c16")
    file.throw_read_error(
        fmt::format("its dtype is '{}', but it must be complex64 or complex128", type));
  ComplexArray array{parse_shape(file, find_header_field(file, text, "shape")), {}};
  std::size_t value_count = 1;
  for (const std::size_t extent : array.shape) {
    value_count *= std::min(extent, max_value_count + 1);
    if (value_count > max_value_count) {
      file.throw_read_error(fmt::format("its shape ({}) exceeds the limit of {} values",
                                        fmt::join(array.shape, ", "), max_value_count));
    }
  }
  const bool is_complex64 = type.ends_with("c8");
  const std::size_t bytes = data_offset + value_count * (is_complex64 ? 8 : 16);
  if (file.size() != bytes) {
    file.throw_read_error(
        fmt::format("it is {}: an array of shape ({}) takes {} bytes, and the file has {}",
                    file.size() < bytes ? "truncated" : "longer than its header declares",
                    fmt::join(array.shape, ", "), bytes, file.size()));
  }
  const Header header{is_complex64 ? Precision::float32 : Precision::float64,
                      type[0] == '>',
                      find_header_field(file, text, "fortran_order").starts_with("True"),
                      1,
                      value_count,
                      data_offset};
  array.values.resize(value_count);
  (is_complex64 ? read_complex_values<float> : read_complex_values<double>)(file, header, array);
  return array;
}

bool is_npy_file(const std::filesystem::path& path) {
  const File file = File::open(path);
  std::string signature(std::min(file.size(), kMagic.size()), ' ');
  file.read(0, signature.data(), signature.size());
  return signature == kMagic;
}

void write_npy(const std::filesystem::path& path, std::span<const float> values,
               Precision precision) {
  const std::string header = make_header(precision, fmt::format("{},", values.size()));
  if (precision == Precision::float32) return write_file(path, {header, as_byte_view(values)});
  const Buffer<double> double_values(values.begin(), values.end());
  write_file(path, {header, as_byte_view<double>(double_values)});
}

NpyRowWriter::NpyRowWriter(const std::filesystem::path& path) : writer_(path) {
  writer_.get_file().append(make_header(Precision::float32, ""));
}

void NpyRowWriter::append(std::span<const float> row) {
  if (row_count_++ > 0 && row.size() != column_count_)
    throw InputError(fmt::format("the rows differ in length: expected {} values, got {}",
                                 column_count_, row.size()));
  column_count_ = row.size();
  writer_.get_file().append(as_byte_view(row));
}

void NpyRowWriter::finish() {
  writer_.get_file().rewind();
  writer_.get_file().append(
      make_header(Precision::float32, fmt::format("{}, {}", row_count_, column_count_)));
  writer_.commit();
}

}  // namespace airsum::io
