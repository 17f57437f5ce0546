#include "io/sigmf.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "io/json.hpp"

namespace airsum::io {
namespace {

template <class T>
float decode_component(const std::byte* bytes, bool is_big_endian) {
  std::array<std::byte, sizeof(T)> ordered;
  std::copy_n(bytes, sizeof(T), ordered.begin());
  if (is_big_endian) std::ranges::reverse(ordered);
  const auto value = static_cast<double>(std::bit_cast<T>(ordered));
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<float>(value);
  } else {
    constexpr auto kFullScale = static_cast<double>(1ULL << (8 * sizeof(T) - 1));
    // An unsigned type is offset binary, with zero halfway between its two middle codes.
    return static_cast<float>((std::is_signed_v<T> ? value : value - kFullScale + 0.5) /
                              kFullScale);
  }
}

struct SigmfDatatype {
  std::string_view name;  ///< Without the byte order
  std::size_t component_bytes;
  float (*decode)(const std::byte*, bool);
};

template <class T>
constexpr SigmfDatatype make_datatype(std::string_view name) {
  return {name, sizeof(T), decode_component<T>};
}

constexpr std::array kSigmfDatatypes{
    make_datatype<double>("cf64"),        make_datatype<float>("cf32"),
    make_datatype<std::int32_t>("ci32"),  make_datatype<std::int16_t>("ci16"),
    make_datatype<std::int8_t>("ci8"),    make_datatype<std::uint32_t>("cu32"),
    make_datatype<std::uint16_t>("cu16"), make_datatype<std::uint8_t>("cu8")};

struct SigmfMetadata {
  SigmfDatatype datatype;
  bool is_big_endian;
  double sample_rate;
};

SigmfMetadata parse_sigmf_metadata(const Json& document) {
  if (!document.contains("global")) throw FormatError("it has no 'global' object");
  const Json& global = document["global"];
  const auto get_field = [&](const char* key) -> const Json& {
    if (!global.contains(key)) throw FormatError(fmt::format("it has no '{}'", key));
    return global[key];
  };
  const Json& type_field = get_field("core:datatype");
  const std::string type = type_field.is_string() ? type_field.get<std::string>() : "";
  const auto* datatype = std::ranges::find_if(kSigmfDatatypes, [&](const SigmfDatatype& candidate) {
    const std::string name(candidate.name);
    return type == name + "_le" || type == name + "_be" ||
           (type == name && candidate.component_bytes == 1);
  });
  if (datatype == kSigmfDatatypes.end()) {
    throw FormatError(fmt::format(
        "core:datatype is {}: expected ci8, cu8, or one of cf64, cf32, ci32, ci16, cu32 and cu16 "
        "with _le or _be",
        type_field.dump()));
  }
  const Json& sample_rate = get_field("core:sample_rate");
  if (!sample_rate.is_number() || sample_rate.get<double>() <= 0)
    throw FormatError(
        fmt::format("core:sample_rate is {}: expected a positive number", sample_rate.dump()));
  if (const Json count = global.value("core:num_channels", Json(1)); count != 1)
    throw FormatError(fmt::format("core:num_channels is {}: expected 1", count.dump()));
  const auto has_header = [](const Json& capture) {
    return capture.contains("core:header_bytes") && capture["core:header_bytes"] != 0;
  };
  if (global.value("core:trailing_bytes", Json(0)) != 0 ||
      std::ranges::any_of(document.value("captures", Json::array()), has_header)) {
    throw FormatError("core:header_bytes and core:trailing_bytes are not supported");
  }
  return {*datatype, type.ends_with("_be"), sample_rate.get<double>()};
}

}  // namespace

std::filesystem::path get_sigmf_data_path(std::filesystem::path meta_path) {
  return meta_path.replace_extension(".sigmf-data");
}

SigmfRecording read_sigmf(const std::filesystem::path& meta_path, std::size_t max_sample_count) {
  constexpr std::size_t kMaxMetadataBytes = 16UZ << 20;
  constexpr std::size_t kBlockSamples = 1UZ << 16;
  if (meta_path.extension() != ".sigmf-meta")
    throw InputError(
        fmt::format("cannot read {}: expected a .sigmf-meta file", meta_path.string()));
  const auto [datatype, is_big_endian, sample_rate] =
      read_json(meta_path, kMaxMetadataBytes, parse_sigmf_metadata);
  const File file = File::open(get_sigmf_data_path(meta_path));
  const std::size_t sample_bytes = 2 * datatype.component_bytes;
  const std::size_t sample_count = file.size() / sample_bytes;
  if (file.size() == 0) file.throw_read_error("it is empty");
  if (file.size() % sample_bytes != 0) {
    file.throw_read_error(
        fmt::format("it is truncated: its {} bytes are not a multiple of the {} of a {} sample",
                    file.size(), sample_bytes, datatype.name));
  }
  if (sample_count > max_sample_count)
    file.throw_read_error(
        fmt::format("it has {} samples, and the limit is {}", sample_count, max_sample_count));
  SigmfRecording recording{sample_rate, std::vector<Sample>(sample_count)};
  std::vector<std::byte> block;
  for (std::size_t first = 0; first < sample_count; first += kBlockSamples) {
    const std::span samples =
        std::span(recording.samples).subspan(first, std::min(kBlockSamples, sample_count - first));
    block.resize(samples.size() * sample_bytes);
    file.read(first * sample_bytes, block.data(), block.size());
    for (std::size_t n = 0; float& value : as_interleaved_floats(samples)) {
      value = datatype.decode(&block[n * datatype.component_bytes], is_big_endian);
      if (!std::isfinite(value))
        file.throw_read_error(fmt::format("sample {} is NaN or infinite", first + n / 2));
      ++n;
    }
  }
  return recording;
}

}  // namespace airsum::io
