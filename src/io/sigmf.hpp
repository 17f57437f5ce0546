#pragma once

#include <filesystem>
#include <vector>

#include "core/units.hpp"

namespace airsum::io {

struct SigmfRecording {
  double sample_rate;
  std::vector<Sample> samples;  ///< Integer types are scaled to a full scale of 1
};

/// The path of the samples that belong to the metadata file `meta_path`.
std::filesystem::path get_sigmf_data_path(std::filesystem::path meta_path);

/// Reads a single-channel SigMF recording of any complex datatype. Throws InputError if it is
/// invalid, has a sample that is not finite, or has more than `max_sample_count` samples.
SigmfRecording read_sigmf(const std::filesystem::path& meta_path, std::size_t max_sample_count);

}  // namespace airsum::io
