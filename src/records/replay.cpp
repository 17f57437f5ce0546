#include "records/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "records/capture_reader.hpp"
#include "records/file_names.hpp"

namespace airsum::records {
namespace {

namespace fs = std::filesystem;

void decode_runs(const CaptureReader& reader, const Recording& recording,
                 const protocol::DecodeParameters& parameters, Buffer<float>& mean) {
  const phy::Numerology& numerology = parameters.numerology;
  const Tick symbol_length = numerology.get_symbol_length();
  // This bounds the memory and the time that the metadata can demand.
  std::size_t symbol_count = 0;
  for (const phy::SymbolRun& run : parameters.runs) symbol_count += run.symbol_count;
  reader.require_sample_count(symbol_count * symbol_length);

  phy::Ofdm ofdm(numerology);
  phy::PayloadDemodulator demodulator(
      {numerology, recording.parameters.value_count, recording.parameters.mapping});
  demodulator.start_round(recording.round, numerology);
  for (const phy::SymbolRun& run : parameters.runs) {
    const phy::Equaliser equaliser(numerology, run.iq_image);
    for (std::uint32_t index = 0; index < run.symbol_count; ++index)
      demodulator.stage_symbol(
          index, reader.read_symbol(run.start + index * symbol_length, ofdm, equaliser));
    demodulator.commit_run(0, run);
  }
  demodulator.finish_round(1 / parameters.divisor, mean);
}

}  // namespace

std::vector<fs::path> list_recordings(const fs::path& directory) {
  std::error_code error;
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(directory, error)) {
    if (entry.path().extension() == kSigmfMetadataExtension) files.push_back(entry.path());
  }
  if (error)
    throw InputError(fmt::format("cannot read {}: {}", directory.string(), error.message()));
  if (files.empty()) {
    throw InputError(fmt::format("{} contains no recordings; run with --set record.iq=true",
                                 directory.string()));
  }
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) {
    return ::strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

double replay_round(const fs::path& metadata_path, const Recording& recording,
                    Buffer<float>& mean) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): value() throws
  const Recording::Aggregate& aggregate = recording.aggregate.value();
  decode_runs(CaptureReader(metadata_path, recording.captures), recording,
              aggregate.decode_parameters, mean);

  const Fingerprint decoded = compute_fingerprint(mean);
  double squared_distance = 0;
  double squared_norm = 0;
  for (std::size_t i = 0; i < decoded.size(); ++i) {
    squared_distance += std::pow(decoded[i] - aggregate.fingerprint[i], 2);
    squared_norm += std::pow(aggregate.fingerprint[i], 2);
  }
  return squared_distance == 0 ? 0 : std::sqrt(squared_distance / squared_norm);
}

}  // namespace airsum::records
