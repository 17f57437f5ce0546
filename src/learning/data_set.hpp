#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "core/buffer.hpp"
#include "learning/data_info.hpp"

namespace airsum::learning {

/// Labelled images with one byte per pixel, or labelled table rows.
struct DatasetSplit {
  /// Of one sample: channels, height and width, or the feature count.
  std::vector<std::int64_t> shape;
  Buffer<std::uint8_t> pixels;
  Buffer<std::uint8_t> labels;
  /// If only a subset of the images is loaded, maps a sample index to its row in `pixels`.
  std::vector<std::uint32_t> rows{};
  Buffer<float> table{};  ///< Replaces `pixels` for tabular data
  /// Covers unselected images too. Unset if the images were not read.
  std::optional<std::uint32_t> pixel_checksum{};

  [[nodiscard]] std::size_t get_feature_count() const;
  /// Pixels are scaled to [0, 1].
  void copy_sample(std::size_t index, std::span<float> out) const;
};

struct DataSet {
  DatasetSplit train;
  DatasetSplit test;
  DataInfo info{};
};

/// Indices of the images to load; unset means all. If empty, the IDX image file need not exist.
using Selection = std::optional<std::vector<std::uint32_t>>;
using SampleSelector =
    std::function<Selection(bool is_training, std::span<const std::uint8_t> labels)>;

}  // namespace airsum::learning
