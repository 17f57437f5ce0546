#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

#define AIRSUM_PROPERTY(suite, name, parameters)                                       \
  void suite##name parameters;                                                         \
  TEST(suite, name) { EXPECT_TRUE(airsum::test::check_property(#name, suite##name)); } \
  void suite##name parameters

namespace airsum::test {

/// Checks a property with a fixed seed, unless RC_PARAMS is set.
template <class Property>
bool check_property(const char* name, Property* property) {
  setenv("RC_PARAMS", "seed=1 max_success=50", 0);
  return rc::check(name, property);
}

/// Generates an integer in [min_value, max_value], using the whole range from the first test case.
inline int generate_in_range(int min_value, int max_value) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(min_value, max_value + 1));
}

}  // namespace airsum::test
