#include <fmt/core.h>

#include <charconv>

#include "calibration/calibration.hpp"
#include "io/json.hpp"

namespace airsum::calibration {
namespace {

using io::Json;

constexpr int kFormatVersion = 1;
constexpr std::size_t kMaxBytes = 16UZ << 20;
/// Format 1 does not record a numerology.
constexpr std::size_t kSubcarrierCount = phy::kDefaultNumerology.get_active_subcarrier_count();

/// Bidirectional JSON archive, so that one list of field names defines both reading and writing.
class JsonArchive {
 public:
  JsonArchive(Json& json, bool is_reading) : json_(json), is_reading_(is_reading) {}

  template <class Value>
  void operator()(const char* name, Value& value) {
    if (is_reading_ && !json_.contains(name))
      throw FormatError(fmt::format("missing field '{}'", name));
    try {
      JsonArchive(json_[name], is_reading_).serialize(value);
    } catch (const Json::exception& error) {
      throw FormatError(fmt::format("invalid field '{}': {}", name, error.what()));
    }
  }

  /// For a field that earlier files of this format lack.
  void serialize_if_present(const char* name, double& value) {
    if (!is_reading_ || json_.contains(name)) (*this)(name, value);
  }

  void serialize(Calibration& calibration) {
    (*this)("bench", calibration.fingerprint);
    (*this)("air_time_s", calibration.air_time_s);
    (*this)("nodes", calibration.nodes);
  }

 private:
  template <class... Args>
  void require(bool is_valid, fmt::format_string<Args...> message, Args&&... args) const {
    if (is_reading_ && !is_valid)
      throw FormatError(fmt::format(message, std::forward<Args>(args)...));
  }

  template <class Value>
  void serialize(Value& value) {
    if (is_reading_) {
      json_.get_to(value);
    } else {
      json_ = value;
    }
  }

  template <class Value>
  void serialize(std::optional<Value>& value) {
    if (is_reading_ ? !json_.is_null() : value.has_value())
      serialize(value ? *value : value.emplace());
  }

  template <class Value>
  void serialize(std::vector<Value>& values) {
    require(json_.is_array() && json_.size() <= kSubcarrierCount,
            "invalid {} of size {}: expected an array of at most {} elements", json_.type_name(),
            json_.size(), kSubcarrierCount);
    if (is_reading_) values.resize(json_.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      JsonArchive(json_[i], is_reading_).serialize(values[i]);
  }

  void serialize(std::complex<double>& value) {
    std::array parts{value.real(), value.imag()};
    serialize(parts);
    value = {parts[0], parts[1]};
  }

  void serialize(ScalarEstimate& estimate) {
    (*this)("value", estimate.value);
    (*this)("uncertainty", estimate.uncertainty);
  }

  void serialize(ComplexEstimate& estimate) {
    (*this)("value", estimate.value);
    (*this)("uncertainty", estimate.uncertainty);
    require(std::abs(estimate.value) < 1,
            "invalid image or offset magnitude {:g}: expected less than 1",
            std::abs(estimate.value));
  }

  void serialize(IqImpairments& impairments) {
    (*this)("image", impairments.image);
    (*this)("offset", impairments.offset);
  }

  void serialize(ChannelStability& stability) {
    (*this)("lead_ms", stability.lead_ms);
    (*this)("phase_deg", stability.phase_deg);
    (*this)("gain_db", stability.gain_db);
  }

  void serialize(ReciprocityEstimate& ratio) {
    std::vector<std::complex<double>> values(ratio.values.begin(), ratio.values.end());
    (*this)("values", values);
    (*this)("uncertainty", ratio.uncertainty);

    require(values.size() == kSubcarrierCount, "invalid ratio.values length {}: expected {}",
            values.size(), kSubcarrierCount);
    ratio.values.clear();
    for (const std::complex<double> value : values) {
      require(std::abs(value) > 1e-9 && std::abs(value) < 1e9,
              "invalid ratio.values magnitude {:g}: expected 1e-9 to 1e9", std::abs(value));
      ratio.values.emplace_back(value);
    }
  }

  void serialize(LinkCalibration& link) {
    (*this)("snr_db", link.snr_db);
    (*this)("effective_snr_db", link.effective_snr_db);
    (*this)("nulls", link.null_error);
    (*this)("round_trip_ns", link.round_trip_ns);
    (*this)("delay_ns", link.delay_ns);
    (*this)("carrier_hz", link.carrier_hz);
    (*this)("clock_ppm", link.clock_ppm);
    (*this)("stability", link.stability);
    serialize_if_present("doppler_hz", link.doppler_hz);
    (*this)("ratio", link.ratio);
    require(std::abs(link.round_trip_ns.value) < 1e9,
            "invalid round_trip_ns={:g}: expected -1e9 to 1e9", link.round_trip_ns.value);
  }

  void serialize(NodeCalibration& node) {
    (*this)("rx_gain_db", node.rx_gain_db);
    (*this)("tx_gain_change_db", node.tx_gain_change_db);
    (*this)("noise_dbfs", node.noise_dbfs);
    (*this)("compression_db", node.compression_db);
    serialize_if_present("unsettled_us", node.unsettled_us);
    (*this)("tx", node.tx);
    (*this)("rx", node.rx);
    (*this)("link", node.link);
  }

  Json& json_;
  bool is_reading_;
};

Calibration parse_calibration(Json json) {
  if (!json.contains("format") || !json.contains("bench")) {
    throw FormatError(
        "not a calibration file (missing 'format' or 'bench'); create one with `airsum calibrate`");
  }
  if (json["format"] != kFormatVersion)
    throw FormatError(describe_unsupported_format(json["format"].dump(), kFormatVersion));
  Calibration calibration;
  JsonArchive(json, true).serialize(calibration);
  for (std::size_t n = 0; n < calibration.nodes.size(); ++n) {
    if (calibration.nodes[n].link.has_value() == (n == 0)) {
      throw FormatError(fmt::format(
          "invalid nodes[{}].link: expected null for the server and an object for each device", n));
    }
  }
  return calibration;
}

/// Removes the transmit gains that lie between the measured and the recommended one.
void remove_recommended_gains(const Calibration& calibration, TestbedFingerprint& fingerprint) {
  constexpr double kToleranceDb = 0.5;
  for (int node_id = 0; node_id < std::ssize(calibration.nodes); ++node_id) {
    const std::optional gain_db = find_number(fingerprint, node_id, "tx_gain_db");
    const std::optional stored_db = find_number(calibration.fingerprint, node_id, "tx_gain_db");
    const double change_db = calibration.nodes[node_id].tx_gain_change_db.value;
    if (gain_db && stored_db &&
        std::abs(*gain_db - *stored_db - change_db / 2) <= std::abs(change_db) / 2 + kToleranceDb)
      fingerprint.erase(make_fingerprint_key(node_id, "tx_gain_db"));
  }
}

}  // namespace

std::string make_fingerprint_key(int node_id, const char* name) {
  return node_id == 0 ? fmt::format("server.{}", name) : fmt::format("device{}.{}", node_id, name);
}

std::optional<double> find_number(const TestbedFingerprint& fingerprint, int node_id,
                                  const char* name) {
  const auto entry = fingerprint.find(make_fingerprint_key(node_id, name));
  if (entry == fingerprint.end()) return std::nullopt;
  const std::string& text = entry->second;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value)
             ? std::optional(value)
             : std::nullopt;
}

std::string format_calibration(const Calibration& calibration) {
  Json json{{"format", kFormatVersion}};
  Calibration copy = calibration;
  JsonArchive(json, false).serialize(copy);
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

void write_calibration(const std::filesystem::path& path, const Calibration& calibration) {
  io::write_file(path, {format_calibration(calibration)}, true);
}

Calibration read_calibration(const std::filesystem::path& path,
                             const TestbedFingerprint& fingerprint) {
  Calibration calibration = io::read_json(path, kMaxBytes, parse_calibration);
  TestbedFingerprint required = fingerprint;
  remove_recommended_gains(calibration, required);
  for (const auto& [name, expected] : required) {
    const auto stored = calibration.fingerprint.find(name);
    if (stored != calibration.fingerprint.end() && stored->second == expected) continue;
    throw InputError(fmt::format(
        "{} was measured on a different testbed or with different settings: {} is {} here, and {} "
        "in the file. Run `airsum "
        "calibrate` again",
        path.string(), name, expected,
        stored == calibration.fingerprint.end() ? "absent"
                                                : Json(stored->second).dump(-1, ' ', true)));
  }
  return calibration;
}

}  // namespace airsum::calibration
