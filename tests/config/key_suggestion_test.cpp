#include "config/key_suggestion.hpp"

#include <gtest/gtest.h>

#include <map>

#include "config/settings.hpp"

namespace airsum::config {
namespace {

class KeySuggestion : public testing::Test {
 protected:
  [[nodiscard]] std::string suggest_key(std::string_view input) const {
    const Setting* setting = suggest_setting(input, descriptors_);
    return setting != nullptr ? setting->key : "";
  }

  void expect_suggestions(const std::map<std::string, std::string>& expected_keys) const {
    for (const auto& [input, expected] : expected_keys)
      EXPECT_EQ(suggest_key(input), expected) << input;
  }

  Settings settings_;
  std::vector<Setting> descriptors_ = register_settings(settings_);
};

TEST_F(KeySuggestion, MatchesNamesFromOtherSoftware) {
  expect_suggestions({{"snr", "channel.snr_db"},
                      {"lr", "optimizer.rate"},
                      {"batch_size", "task.batch"},
                      {"num_clients", "devices"},
                      {"iid", "task.partition"},
                      {"num-server-rounds", "rounds"},
                      {"min_fit_clients", "backhaul.min_devices"},
                      {"partition_alpha", "task.dirichlet_alpha"},
                      {"samp_rate", "phy.sample_rate"},
                      {"center_freq", "radio.frequency_hz"}});
}

TEST_F(KeySuggestion, MatchesSynonymInAnyTableAndSpelling) {
  expect_suggestions({{"optimizer.lr", "optimizer.rate"},
                      {"train_args.batch_size", "task.batch"},
                      {"task.lr", "optimizer.rate"},
                      {"batchSize", "task.batch"},
                      {"--LR", "optimizer.rate"},
                      {"num_cleints", "devices"},
                      {"task.iid", "task.partition"}});
}

TEST_F(KeySuggestion, MatchesMisspeltKey) {
  expect_suggestions({{"chanel.snr_db", "channel.snr_db"},
                      {"channel.snr_bd", "channel.snr_db"},
                      {"ronuds", "rounds"},
                      {"snr_db", "channel.snr_db"},
                      {"task.rounds", "rounds"},
                      {"power.sheme", "power.scheme"},
                      {"doppler", "channel.doppler_hz"},
                      {"adaptive.batch", "adaptive.batches"},
                      {"device", "devices"}});
}

TEST_F(KeySuggestion, KeepsPerNodeTable) {
  settings_.radio.nodes[2];
  descriptors_ = register_settings(settings_);
  expect_suggestions({{"radio.device2.gain", "radio.device2.tx_gain_db"},
                      {"gain", "radio.tx_gain_db"},
                      {"radio.device2.serial", "radio.device2.args"}});
}

TEST_F(KeySuggestion, ReturnsNullForUnrelatedName) {
  expect_suggestions({{"xyz", ""}, {"wandb_project", ""}, {std::string(10'000, 'q'), ""}});
}

TEST_F(KeySuggestion, EachSynonymSelectsItsOwnSetting) {
  for (const Setting& setting : descriptors_) {
    for (const std::string_view synonym : setting.synonyms)
      EXPECT_EQ(suggest_key(synonym), setting.key) << synonym;
  }
}

}  // namespace
}  // namespace airsum::config
