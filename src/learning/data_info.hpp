#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/checksum.hpp"

namespace airsum::learning {

// Keys of DataInfo::checksums.
inline constexpr const char* kTableChecksum = "task.data (table)";
inline constexpr const char* kLabelChecksum = "task.data (labels)";
inline constexpr const char* kTrainingImageChecksum = "task.data (training images)";
inline constexpr const char* kTestImageChecksum = "task.data (test images)";
inline constexpr const char* kScriptChecksum = "task.model";

/// One input of the model: (x - mean) / deviation, where x is the column's number or, with a
/// category, 1 if the column has it and otherwise 0. It is 0 if x is missing or the deviation is 0.
struct FeatureScaling {
  std::string column;
  std::optional<std::string> category;
  double mean = 0;
  double deviation = 0;
};

/// Describes how a user's table was encoded as model inputs and labels.
struct TableInfo {
  std::string label_column;
  std::vector<std::string> class_names;  ///< Empty for the regression
  std::vector<FeatureScaling> features;
  std::size_t row_count = 0;  ///< With a label
  std::size_t unlabelled_row_count = 0;
  std::vector<std::pair<std::string, std::size_t>> missing_counts;   ///< Of the columns with any
  std::vector<std::pair<std::string, std::size_t>> category_counts;  ///< Of the text columns
  /// (column name, value) of each class or category that occurs in only one row.
  std::vector<std::pair<std::string, std::string>> single_values{};
};

struct DataInfo {
  ChecksumMap checksums;  ///< Of the parts that this process has read
  std::optional<TableInfo> table;
};

}  // namespace airsum::learning
