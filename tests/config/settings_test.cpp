#include <gtest/gtest.h>

#include "config/ineffective_settings.hpp"
#include "config/module_settings.hpp"
#include "config/toml.hpp"
#include "core/error.hpp"
#include "hw/driver_registry.hpp"
#include "protocol/feedback/scheme.hpp"
#include "tests/support/temporary_file.hpp"

namespace airsum::config {
namespace {

Settings load_overrides(const std::vector<std::string>& overrides) {
  return load_resolved_settings({}, overrides);
}

TEST(SettingsLoader, RejectsSynonymAndDescribesSuggestedSetting) {
  try {
    load_overrides({"iid=true"});
    FAIL() << "a synonym must not be a valid key";
  } catch (const InputError& error) {
    const std::string message = error.what();
    EXPECT_TRUE(message.contains("did you mean 'task.partition'")) << message;
    EXPECT_TRUE(message.contains("even is IID")) << message;
  }
}

TEST(Settings, TreatsRadiosAsVirtualOnlyIfTheirDriverDoes) {
  Settings settings = load_overrides({"link=uhd"});
  EXPECT_TRUE(settings.is_emulated());
  settings.radio.driver = "soapy";  // With type=virtual alone it would open a real radio
  EXPECT_FALSE(settings.is_emulated());
}

TEST(SettingsLoader, AcceptsArrayOnlyForListTypes) {
  Settings defaults;
  for (const Setting& setting : register_settings(defaults)) {
    if (setting.type == ValueType::number_list || setting.type == ValueType::string_list) continue;
    const test::TemporaryFile file(setting.key + " = [2, 1]");
    EXPECT_THROW(load_settings(file.get_path(), {}), InputError) << setting.key;
  }
  const test::TemporaryFile file("adaptive.bits = [2, 4]\ntask.feature_columns = ['a,b', 3]");
  const Settings settings = load_settings(file.get_path(), {});
  EXPECT_EQ(settings.adaptive.scheduler.bits, (std::vector<double>{2, 4}));
  EXPECT_EQ(settings.task.table.feature_columns, (std::vector<std::string>{"a,b", "3"}));
}

TEST(SettingsLoader, ResolvesEachPathRelativeToSettingsFile) {
  const test::TemporaryFile file(
      "task.data = 'a'\ntask.model = 'b'\nbackhaul.key = 'c'\ncsi.calibration = 'd'\nris.port = "
      "'e'");
  const std::filesystem::path directory = file.get_path().parent_path();
  const Settings settings = load_settings(file.get_path(), {});
  EXPECT_EQ(settings.task.data, directory / "a");
  EXPECT_EQ(settings.task.model, directory / "b");
  EXPECT_EQ(settings.backhaul.key, directory / "c");
  EXPECT_EQ(settings.calibration_path, directory / "d");
  EXPECT_EQ(settings.ris.port, "e");
}

TEST(SettingsLoader, DetectsSweepTableByParsing) {
  EXPECT_TRUE(has_sweep_table(test::TemporaryFile("sweep.rounds = [1, 2]").get_path()));
  EXPECT_TRUE(has_sweep_table(test::TemporaryFile("[sweep]\ntargets = []").get_path()));
  EXPECT_FALSE(
      has_sweep_table(test::TemporaryFile("task.label = '[sweep]'\n# [sweep]").get_path()));
}

TEST(LinkSetting, AcceptsEachRegisteredDriver) {
  for (const hw::RadioDriver& driver : hw::get_radio_drivers()) {
    const std::string name(driver.name);
    const Settings settings = load_settings({}, std::vector{"link=" + name});
    EXPECT_EQ(settings.get_link_kind(), LinkKind::radio);
    EXPECT_EQ(settings.radio.driver, name);
    EXPECT_EQ(get_setting_values(settings, Scope::cluster).at("link"), '"' + name + '"');
  }
}

TEST(TimerSetting, SelectsEachRegisteredFeedbackScheme) {
  for (const std::string& name : protocol::get_timer_scheme_names()) {
    const Settings settings = load_overrides({"timer.scheme=" + name});
    EXPECT_EQ(protocol::select_feedback_scheme(make_protocol_settings(settings, 1)).timer_name,
              name);
  }
}

TEST(IdealScheme, SelectsErrorFreeLinkAndKeepsBothKeys) {
  const Settings settings =
      load_overrides({"link=model", "power.scheme=cda-a", "power.scheme=IDEAL"});
  EXPECT_EQ(settings.get_link_kind(), LinkKind::error_free);
  EXPECT_EQ(control::compute_rate_factor(settings.power, 50), 1);
  const SettingValues values = get_setting_values(settings, Scope::cluster);
  EXPECT_EQ(values.at("link"), R"("model")");
  EXPECT_EQ(values.at("power.scheme"), R"("ideal")");
}

TEST(IdealScheme, IsOverriddenByLaterSchemeOrCustomRule) {
  EXPECT_FALSE(load_overrides({"power.scheme=ideal", "power.scheme=sci"}).is_error_free());
  Settings settings = load_overrides({"power.scheme=ideal"});
  settings.power.rule = [](const Conditions& /*conditions*/) { return Powers{}; };
  resolve_settings(settings);
  EXPECT_EQ(settings.get_link_kind(), LinkKind::loopback);
  EXPECT_EQ(settings.get_scheme_name(), "custom");
}

TEST(IneffectiveSettings, ReportsUserValuesButNotDerivedValues) {
  EXPECT_TRUE(
      find_ineffective_settings(load_overrides({"power.scheme=ideal"}), Command::run).empty());
  const std::vector warnings = find_ineffective_settings(
      load_overrides({"power.scheme=ideal", "timer.windows=7"}), Command::run);
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_TRUE(warnings.front().message.starts_with("no effect from timer.windows:"));
}

}  // namespace
}  // namespace airsum::config
