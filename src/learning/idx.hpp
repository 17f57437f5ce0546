#pragma once

#include <filesystem>

#include "learning/data_set.hpp"

namespace airsum::learning {

/// Reads the four IDX files of an MNIST-style directory, gzipped or not.
DataSet read_idx_directory(const std::filesystem::path& directory,
                           const SampleSelector& select_samples = {});

}  // namespace airsum::learning
