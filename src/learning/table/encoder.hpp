#pragma once

#include <span>

#include "core/random.hpp"
#include "learning/data_set.hpp"
#include "learning/table/table.hpp"

namespace airsum::learning {

/// Turns a table's rows into model inputs: one-hot encoding, mean imputation and standardisation.
class TableEncoder {
 public:
  /// All statistics come from `training_rows`. `table` must outlive the encoder.
  TableEncoder(const Table& table, std::span<const std::uint32_t> training_rows);

  [[nodiscard]] std::size_t get_feature_count() const { return inputs_.size(); }
  /// Row-major.
  [[nodiscard]] Buffer<float> encode_rows(std::span<const std::uint32_t> rows) const;
  [[nodiscard]] DataInfo describe_data() const;

 private:
  struct Input {
    const Column* column;
    std::optional<std::size_t> category;
    double mean;
    double deviation;
  };

  void fit_numbers(const Column& column, std::span<const std::uint32_t> rows);
  void fit_categories(const Column& column, std::span<const std::uint32_t> rows);

  const Table& table_;
  std::vector<Input> inputs_;
};

/// Reserves a fifth of the rows for the test, and encodes both parts.
DataSet split_table(const Table& table, Seed seed);

}  // namespace airsum::learning
