#include "config/key_suggestion.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "config/value_types.hpp"

namespace airsum::config {
namespace {

/// Bounds the quadratic cost of the edit distance.
constexpr std::size_t kMaxComparedLength = 200;

// Costs of a match, in edits.
constexpr std::size_t kWrongTableCost = 2;
constexpr std::size_t kKeyPrefixCost = 2;
constexpr std::size_t kPartialLeafCost = 3;
constexpr std::size_t kNoMatchCost = std::numeric_limits<std::size_t>::max();

/// Damerau-Levenshtein distance (optimal string alignment): an adjacent transposition counts as one
/// edit.
std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> second_previous_row(b.size() + 1);
  std::vector<std::size_t> previous_row(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    second_previous_row.swap(previous_row);
    previous_row.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous_row[j] + 1, row[j - 1] + 1,
                         previous_row[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], second_previous_row[j - 2] + 1);
      }
    }
  }
  return row.back();
}

/// Returns the edit distance, or kNoMatchCost if it exceeds one edit per `characters_per_edit` of
/// `candidate`. `offset` is added to a match.
std::size_t compute_typo_cost(std::string_view input, std::string_view candidate,
                              std::size_t characters_per_edit, std::size_t offset) {
  const std::size_t distance = compute_edit_distance(input, candidate);
  return distance * characters_per_edit <= candidate.size() ? offset + distance : kNoMatchCost;
}

/// Matches a typo, a key in the wrong table, a truncated key and a key without its unit suffix.
std::size_t compute_spelling_cost(std::string_view input, std::string_view key) {
  const std::string_view leaf = split_key(input).second;
  const std::string_view key_leaf = split_key(key).second;
  const bool is_partial_leaf =
      leaf.size() > 2 && (key_leaf.starts_with(leaf) || leaf.ends_with(key_leaf));
  return std::min({compute_typo_cost(input, key, 3, 0),
                   compute_typo_cost(leaf, key_leaf, 3, kWrongTableCost),
                   key.starts_with(input) ? kKeyPrefixCost : kNoMatchCost,
                   is_partial_leaf ? kPartialLeafCost : kNoMatchCost});
}

/// Makes snake_case, camelCase and the --option form of a name compare equal.
std::string remove_underscores(std::string_view name) {
  std::string compact(name);
  std::erase(compact, '_');
  return compact;
}

/// Matches a synonym at the top level or in any table, with a lower cost in the setting's table.
std::size_t compute_synonym_cost(std::string_view input, const Setting& setting) {
  const auto [table, leaf] = split_key(input);
  const std::size_t table_cost = table == split_key(setting.key).first ? 1 : kWrongTableCost;
  const std::string compact_input = remove_underscores(input);
  const std::string compact_leaf = remove_underscores(leaf);
  std::size_t cost = kNoMatchCost;
  for (const std::string_view synonym : setting.synonyms) {
    const std::string compact_synonym = remove_underscores(synonym);
    if (compact_input == compact_synonym) return 0;
    cost = std::min(cost, compute_typo_cost(compact_leaf, compact_synonym, 6, table_cost));
  }
  return cost;
}

}  // namespace

const Setting* suggest_setting(std::string_view unknown_key, std::span<const Setting> descriptors) {
  const std::string input = normalize_name(unknown_key.substr(0, kMaxComparedLength));
  const Setting* best_setting = nullptr;
  std::pair best_cost(kNoMatchCost, 0UZ);
  for (const Setting& setting : descriptors) {
    // The distance between the full keys breaks ties, for example between the per-node tables.
    const std::pair cost(
        std::min(compute_spelling_cost(input, setting.key), compute_synonym_cost(input, setting)),
        compute_edit_distance(input, setting.key));
    if (cost >= best_cost) continue;
    best_cost = cost;
    best_setting = &setting;
  }
  return best_setting;
}

}  // namespace airsum::config
