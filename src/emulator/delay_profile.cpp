#include "emulator/delay_profile.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "core/units.hpp"

namespace airsum::emulator {
namespace {

struct TdlTap {
  double normalized_delay;  ///< In units of the RMS delay spread
  double power_db;
};

// The Rayleigh taps of Tables 7.7.2-1 to 7.7.2-5.
constexpr auto kTdlA = std::to_array<TdlTap>(
    {{0, -13.4},      {0.3819, 0},     {0.4025, -2.2},  {0.5868, -4},    {0.461, -6},
     {0.5375, -8.2},  {0.6708, -9.9},  {0.575, -10.5},  {0.7618, -7.5},  {1.5375, -15.9},
     {1.8978, -6.6},  {2.2242, -16.7}, {2.1718, -12.4}, {2.4942, -15.2}, {2.5119, -10.8},
     {3.0582, -11.3}, {4.081, -12.7},  {4.4579, -16.2}, {4.5695, -18.3}, {4.7966, -18.9},
     {5.0066, -16.6}, {5.3043, -19.9}, {9.6586, -29.7}});
constexpr auto kTdlB = std::to_array<TdlTap>(
    {{0, 0},          {0.1072, -2.2}, {0.2155, -4},    {0.2095, -3.2}, {0.287, -9.8},
     {0.2986, -1.2},  {0.3752, -3.4}, {0.5055, -5.2},  {0.3681, -7.6}, {0.3697, -3},
     {0.57, -8.9},    {0.5283, -9},   {1.1021, -4.8},  {1.2756, -5.7}, {1.5474, -7.5},
     {1.7842, -1.9},  {2.0169, -7.6}, {2.8294, -12.2}, {3.0219, -9.8}, {3.6187, -11.4},
     {4.1067, -14.9}, {4.279, -9.2},  {4.7834, -11.3}});
constexpr auto kTdlC = std::to_array<TdlTap>(
    {{0, -4.4},       {0.2099, -1.2},  {0.2219, -3.5},  {0.2329, -5.2},  {0.2176, -2.5},
     {0.6366, 0},     {0.6448, -2.2},  {0.656, -3.9},   {0.6584, -7.4},  {0.7935, -7.1},
     {0.8213, -10.7}, {0.9336, -11.1}, {1.2285, -5.1},  {1.3083, -6.8},  {2.1704, -8.7},
     {2.7105, -13.2}, {4.2589, -13.9}, {4.6003, -13.9}, {5.4902, -15.8}, {5.6077, -17.1},
     {6.3065, -16},   {6.6374, -15.7}, {7.0427, -21.6}, {8.6523, -22.8}});
constexpr auto kTdlD = std::to_array<TdlTap>({{0, -13.5},
                                              {0.035, -18.8},
                                              {0.612, -21},
                                              {1.363, -22.8},
                                              {1.405, -17.9},
                                              {1.804, -20.1},
                                              {2.596, -21.9},
                                              {1.775, -22.9},
                                              {4.042, -27.8},
                                              {7.937, -23.6},
                                              {9.424, -24.8},
                                              {9.708, -30},
                                              {12.525, -27.7}});
constexpr auto kTdlE = std::to_array<TdlTap>({{0, -22.03},
                                              {0.5133, -15.8},
                                              {0.544, -18.1},
                                              {0.563, -19.8},
                                              {0.544, -22.9},
                                              {0.7112, -22.4},
                                              {1.9092, -18.6},
                                              {1.9293, -20.8},
                                              {1.9589, -22.6},
                                              {2.6426, -22.3},
                                              {3.7136, -25.6},
                                              {5.4524, -20.2},
                                              {12.0034, -29.8},
                                              {20.6519, -29.2}});
constexpr double kTdlDLosPowerDb = -0.2;
constexpr double kTdlELosPowerDb = -0.03;

std::span<const TdlTap> get_tdl_taps(DelayProfile profile) {
  constexpr std::array<std::span<const TdlTap>, 6> kTables{{{}, kTdlA, kTdlB, kTdlC, kTdlD, kTdlE}};
  return kTables.at(static_cast<std::size_t>(profile));
}

double sum_scattered_power(DelayProfile profile) {
  double power = 0;
  for (const TdlTap& tap : get_tdl_taps(profile)) power += db_to_power(tap.power_db);
  return power;
}

/// An exponential profile, sampled at half the RMS spread until it has fallen by 33 dB.
std::vector<Path> make_exponential_profile(double spread_s) {
  constexpr int kPathCount = 16;
  std::vector<Path> paths;
  const double ratio = std::exp(-0.5);
  const double total = (1 - std::pow(ratio, kPathCount)) / (1 - ratio);
  paths.reserve(kPathCount);
  for (int i = 0; i < kPathCount; ++i) {
    paths.push_back({i * spread_s / 2, std::sqrt(std::pow(ratio, i) / total)});
  }
  return paths;
}

}  // namespace

std::vector<Path> make_scattered_paths(DelayProfile profile, double delay_spread_s) {
  if (delay_spread_s == 0) return {{0, 1}};
  if (profile == DelayProfile::exponential) return make_exponential_profile(delay_spread_s);
  const double total_power = sum_scattered_power(profile);
  std::vector<Path> paths;
  for (const TdlTap& tap : get_tdl_taps(profile)) {
    paths.push_back({tap.normalized_delay * delay_spread_s,
                     std::sqrt(db_to_power(tap.power_db) / total_power)});
  }
  std::ranges::stable_sort(paths, {}, &Path::delay_s);
  return paths;
}

double get_profile_los_fraction(DelayProfile profile) {
  const auto compute_fraction = [&](double los_power_db) {
    return 1 / (1 + sum_scattered_power(profile) / db_to_power(los_power_db));
  };
  if (profile == DelayProfile::tdl_d) return compute_fraction(kTdlDLosPowerDb);
  return profile == DelayProfile::tdl_e ? compute_fraction(kTdlELosPowerDb) : 0;
}

}  // namespace airsum::emulator
