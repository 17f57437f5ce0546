#pragma once

// Stores the server's captures as SigMF, one recording per round. docs/run-directory.md specifies
// the format.

#include "io/files.hpp"
#include "phy/transceiver.hpp"
#include "protocol/round_result.hpp"
#include "records/records_config.hpp"

namespace airsum::records {

/// A count sketch of a vector: 16 sums with pseudorandom signs. It approximately preserves
/// Euclidean distance, so a replay can be verified to rounding error without storing the vector.
using Fingerprint = std::array<double, 16>;

Fingerprint compute_fingerprint(std::span<const float> values);

struct CaptureSegment {
  phy::CaptureType type;
  Tick start_tick;
  std::size_t first_sample;  ///< Index in the .sigmf-data file
  std::size_t sample_count;  ///< Not set by `read_recording`
};

struct Recording {
  /// The result of a successful round.
  struct Aggregate {
    protocol::DecodeParameters decode_parameters;
    std::vector<DeviceId> senders;
    Fingerprint fingerprint{};
  };

  int trial = 1;
  int round = 1;
  RecordingConfig parameters;
  std::vector<CaptureSegment> captures;
  std::optional<Aggregate> aggregate;
};

/// Throws InputError if `metadata_path` is not a .sigmf-meta file written by airsum. A recording of
/// format 1 is migrated.
Recording read_recording(const std::filesystem::path& metadata_path);

class IqRecorder {
 public:
  IqRecorder(const RecordingConfig& recording_config, int trial, std::filesystem::path directory);

  void begin_round(int round);
  /// Buffers the samples until a payload capture or `end_round`, to keep file I/O off the
  /// latency-critical path.
  void add_capture(phy::CaptureType type, Tick start_tick, std::span<const Sample> samples);
  void end_round(const protocol::RoundResult& result, std::span<const float> mean);

 private:
  [[nodiscard]] std::filesystem::path make_path(const char* extension) const;
  void flush();

  std::filesystem::path directory_;
  Recording recording_;
  std::optional<io::File> data_file_;
  std::vector<Sample> pending_samples_;
};

}  // namespace airsum::records
