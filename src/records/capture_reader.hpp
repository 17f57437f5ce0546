#pragma once

#include <map>

#include "phy/ofdm.hpp"
#include "phy/precoder.hpp"
#include "records/recording.hpp"

namespace airsum::records {

/// Reads the samples of a recording by tick. Every error is an InputError with the file's path.
class CaptureReader {
 public:
  /// Opens the .sigmf-data file of `metadata_path`.
  CaptureReader(const std::filesystem::path& metadata_path,
                std::span<const CaptureSegment> captures);

  /// Throws unless the file has at least `sample_count` samples.
  void require_sample_count(std::size_t sample_count) const;

  /// Fills `samples` from tick `start`, out of one capture or several contiguous ones.
  void read_samples(Tick start, std::span<Sample> samples) const;

  /// Returns the equalised values of the symbol whose cyclic prefix begins at `start`.
  [[nodiscard]] phy::Spectrum read_symbol(Tick start, phy::Ofdm& ofdm,
                                          const phy::Equaliser& equaliser) const;

 private:
  io::File file_;
  std::map<Tick, CaptureSegment> captures_;  ///< By start tick
};

}  // namespace airsum::records
