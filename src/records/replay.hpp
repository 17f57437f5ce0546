#pragma once

#include "records/recording.hpp"

namespace airsum::records {

/// Returns the .sigmf-meta files in `directory`, sorted by trial and round.
std::vector<std::filesystem::path> list_recordings(const std::filesystem::path& directory);

/// Decodes a recorded round into `mean` with the server's demodulator. `recording.aggregate` must
/// be set. Returns the relative Euclidean distance from the recorded fingerprint.
double replay_round(const std::filesystem::path& metadata_path, const Recording& recording,
                    Buffer<float>& mean);

}  // namespace airsum::records
