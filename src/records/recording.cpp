#include "records/recording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/random.hpp"
#include "records/file_names.hpp"
#include "records/json_fields.hpp"
#include "records/recording_migration.hpp"
#include "records/versions.hpp"

namespace airsum::records {
namespace {

using io::Json;

constexpr int kRecordingFormat = 2;
constexpr std::size_t kMaxMetadataBytes = 256UZ << 20;
constexpr std::array kCaptureLabels{"sounding", "timer", "check", "payload"};

Json serialize_aggregate(const Recording::Aggregate& aggregate) {
  const protocol::DecodeParameters& parameters = aggregate.decode_parameters;
  Json senders = Json::array();
  for (const DeviceId sender : aggregate.senders) senders.push_back(sender.get_number());
  Json runs = Json::array();
  for (const phy::SymbolRun& run : parameters.runs) {
    runs.push_back({run.start, run.first_symbol, run.symbol_count, run.gain, run.weight,
                    run.phase_cycles, run.phase_step_cycles, run.iq_image.real(),
                    run.iq_image.imag()});
  }
  return {{"senders", senders},
          {"fft_size", parameters.numerology.get_fft_size()},
          {"cyclic_prefix", parameters.numerology.get_cp_length()},
          {"subcarrier_count", parameters.numerology.get_active_subcarrier_count()},
          {"divisor", parameters.divisor},
          {"fingerprint", aggregate.fingerprint},
          {"runs", std::move(runs)}};
}

phy::SymbolRun parse_symbol_run(const Json& json, std::uint32_t payload_symbol_count) {
  constexpr std::uint32_t kMaxSymbolCount = phy::PayloadDemodulator::kMaxStagedSymbols;
  constexpr float kMaxPhaseCycles = 1e6;
  const Json& fields = require_array(json, "run", 9, 9);
  const auto first_symbol =
      parse_number(fields[1], "run.first_symbol", 0U, payload_symbol_count - 1);
  return {parse_number(fields[0], "run.start", -kMaxRecordedTick, kMaxRecordedTick),
          first_symbol,
          parse_number(fields[2], "run.symbol_count", 1U,
                       std::min(payload_symbol_count - first_symbol, kMaxSymbolCount)),
          parse_number(fields[3], "run.gain", 0.0F),
          parse_number(fields[4], "run.weight", 0.0F, 1.0F),
          parse_number(fields[5], "run.phase_cycles", -kMaxPhaseCycles, kMaxPhaseCycles),
          parse_number(fields[6], "run.phase_step_cycles", -kMaxPhaseCycles, kMaxPhaseCycles),
          {parse_number<float>(fields[7], "run.image_real"),
           parse_number<float>(fields[8], "run.image_imag")}};
}

protocol::DecodeParameters parse_decode_parameters(const Json& sum, const RecordingConfig& config) {
  protocol::DecodeParameters parameters{
      {parse_member(sum, "fft_size", 1, phy::kMaxFftSize),
       parse_member(sum, "cyclic_prefix", 1, phy::kMaxFftSize),
       parse_member(sum, "subcarrier_count", 1, phy::kMaxActiveSubcarrierCount)},
      parse_divisor(sum, "divisor"),
      {}};
  const phy::PayloadLayout layout(parameters.numerology, config.value_count, config.mapping);
  std::vector<std::uint8_t> is_received(layout.get_symbol_count());
  for (const Json& json : require_array(sum.at("runs"), "runs", 1, kMaxMetadataBytes)) {
    const phy::SymbolRun run = parse_symbol_run(json, is_received.size());
    const std::span symbols = std::span(is_received).subspan(run.first_symbol, run.symbol_count);
    if (run.weight < 1 && std::ranges::contains(symbols, 0)) {
      throw FormatError(fmt::format(
          "invalid run.weight={} at tick {}: expected 1 for the first reception of a symbol",
          run.weight, run.start));
    }
    std::ranges::fill(symbols, 1);
    parameters.runs.push_back(run);
  }
  if (const auto missing = std::ranges::find(is_received, 0); missing != is_received.end())
    throw FormatError(fmt::format("no run contains symbol {}", missing - is_received.begin()));
  return parameters;
}

/// Leaves `decode_parameters` unset, because they depend on the format.
Recording::Aggregate parse_aggregate(const Json& sum) {
  Recording::Aggregate aggregate;
  for (const Json& number : require_array(sum.at("senders"), "senders", 1, phy::kMaxDevices))
    aggregate.senders.emplace_back(parse_number(number, "sender", 1, phy::kMaxDevices));
  const std::size_t size = aggregate.fingerprint.size();
  std::ranges::transform(require_array(sum.at("fingerprint"), "fingerprint", size, size),
                         aggregate.fingerprint.begin(), [](const Json& value) {
                           return parse_number(value, "fingerprint", -1e100, 1e100);
                         });
  return aggregate;
}

/// SigMF viewers add annotations, so only `captures` defines the sample layout.
std::vector<CaptureSegment> parse_captures(const Json& json) {
  std::vector<CaptureSegment> captures;
  for (const Json& capture : require_array(json, "captures", 0, kMaxMetadataBytes)) {
    const std::size_t min_first_sample = captures.empty() ? 0 : captures.back().first_sample;
    captures.push_back(
        {{},
         parse_member(capture, "core:global_index", -kMaxRecordedTick, kMaxRecordedTick),
         parse_member(capture, "core:sample_start", min_first_sample, 1UZ << 52),
         0});
  }
  return captures;
}

Json serialize_recording(const Recording& recording) {
  const RecordingConfig& parameters = recording.parameters;
  Json global{{"core:datatype", "cf32_le"},
              {"core:version", "1.2.0"},
              {"core:sample_rate", parameters.sample_rate},
              {"core:recorder", "airsum " + get_versions().at("airsum")},
              {"core:hw", parameters.is_emulated ? "An emulated radio" : "A USRP"},
              {"core:extensions", {{{"name", "airsum"}, {"version", "1.0.0"}, {"optional", true}}}},
              {"airsum:format", kRecordingFormat},
              {"airsum:trial", recording.trial},
              {"airsum:round", recording.round},
              {"airsum:values", parameters.value_count},
              {"airsum:mapping", parameters.mapping == phy::Mapping::iq ? "iq" : "real"}};
  if (recording.aggregate) global["airsum:sum"] = serialize_aggregate(*recording.aggregate);
  Json captures = Json::array();
  Json annotations = Json::array();
  for (const CaptureSegment& capture : recording.captures) {
    captures.push_back(
        {{"core:sample_start", capture.first_sample}, {"core:global_index", capture.start_tick}});
    if (parameters.frequency_hz) captures.back()["core:frequency"] = *parameters.frequency_hz;
    annotations.push_back(
        {{"core:sample_start", capture.first_sample},
         {"core:sample_count", capture.sample_count},
         {"core:label", kCaptureLabels.at(static_cast<std::size_t>(capture.type))}});
  }
  return {{"global", global}, {"captures", captures}, {"annotations", annotations}};
}

Recording parse_recording(const Json& json, const std::filesystem::path& metadata_path) {
  const Json& global = json.at("global");
  const Json& format = global.at("airsum:format");
  if (format != 1 && format != kRecordingFormat)
    throw FormatError(describe_unsupported_format(format.dump(), kRecordingFormat));
  if (global.at("core:datatype") != "cf32_le")
    throw FormatError("invalid core:datatype: expected cf32_le");
  const Json& mapping = global.at("airsum:mapping");
  if (mapping != "real" && mapping != "iq")
    throw FormatError("invalid airsum:mapping: expected real or iq");
  Recording recording;
  recording.trial = parse_member(global, "airsum:trial", 1, INT32_MAX);
  recording.round = parse_member(global, "airsum:round", 1, INT32_MAX);
  recording.parameters.value_count =
      parse_member(global, "airsum:values", 1UZ, get_max_value_count());
  recording.parameters.mapping = mapping == "iq" ? phy::Mapping::iq : phy::Mapping::real;
  recording.captures = parse_captures(json.at("captures"));
  if (!global.contains("airsum:sum")) return recording;
  const Json& sum = global.at("airsum:sum");
  Recording::Aggregate aggregate = parse_aggregate(sum);
  aggregate.decode_parameters =
      format == 1
          ? migrate_decode_parameters(global, recording, static_cast<int>(aggregate.senders.size()),
                                      metadata_path)
          : parse_decode_parameters(sum, recording.parameters);
  recording.aggregate = std::move(aggregate);
  return recording;
}

}  // namespace

Fingerprint compute_fingerprint(std::span<const float> values) {
  Fingerprint sums{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t random_bits = Seed(0).generate_u64(i);
    sums[random_bits % sums.size()] += random_bits >> 63 == 0 ? values[i] : -values[i];
  }
  return sums;
}

Recording read_recording(const std::filesystem::path& metadata_path) {
  return io::read_json(metadata_path, kMaxMetadataBytes,
                       [&](const Json& json) { return parse_recording(json, metadata_path); });
}

IqRecorder::IqRecorder(const RecordingConfig& recording_config, int trial,
                       std::filesystem::path directory)
    : directory_(std::move(directory)) {
  recording_.trial = trial;
  recording_.parameters = recording_config;
}

std::filesystem::path IqRecorder::make_path(const char* extension) const {
  return directory_ /
         fmt::format("trial{}-round{:06}{}", recording_.trial, recording_.round, extension);
}

void IqRecorder::begin_round(int round) {
  recording_.round = round;
  recording_.captures.clear();
  recording_.aggregate.reset();
  // A resumed run repeats some rounds. Remove stale metadata before overwriting their samples.
  std::filesystem::remove(make_path(kSigmfMetadataExtension));
  data_file_.emplace(io::File::create(make_path(kSigmfDataExtension)));
}

void IqRecorder::add_capture(phy::CaptureType type, Tick start_tick,
                             std::span<const Sample> samples) {
  auto& captures = recording_.captures;
  const std::size_t first_sample =
      captures.empty() ? 0 : captures.back().first_sample + captures.back().sample_count;
  captures.push_back({type, start_tick, first_sample, samples.size()});
  pending_samples_.insert(pending_samples_.end(), samples.begin(), samples.end());
  if (type == phy::CaptureType::payload) flush();
}

void IqRecorder::flush() {
  if (data_file_) data_file_->append(io::as_byte_view<Sample>(pending_samples_));
  pending_samples_.clear();
}

void IqRecorder::end_round(const protocol::RoundResult& result, std::span<const float> mean) {
  flush();
  data_file_.reset();
  if (result.is_usable)
    recording_.aggregate = {result.decode_parameters, result.senders, compute_fingerprint(mean)};
  io::write_file(make_path(kSigmfMetadataExtension),
                 {serialize_recording(recording_).dump(1), "\n"});
}

}  // namespace airsum::records
