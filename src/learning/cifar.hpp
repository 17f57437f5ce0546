#pragma once

#include <filesystem>

#include "learning/data_set.hpp"

namespace airsum::learning {

/// Whether `directory` contains any version of CIFAR-10.
bool is_cifar_directory(const std::filesystem::path& directory);

/// Reads the binary version: test_batch.bin, and each of data_batch_1.bin to data_batch_5.bin that
/// exists.
DataSet read_cifar_directory(const std::filesystem::path& directory,
                             const SampleSelector& select_samples = {});

}  // namespace airsum::learning
