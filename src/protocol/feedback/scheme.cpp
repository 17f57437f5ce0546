#include "protocol/feedback/scheme.hpp"

#include <array>
#include <stdexcept>

namespace airsum::protocol {
namespace {

constexpr std::array kFeedbackSchemes{
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define AIRSUM_FEEDBACK_SCHEME(name) &name,
#include "protocol/feedback/schemes.inc"
#undef AIRSUM_FEEDBACK_SCHEME
};

}  // namespace

std::vector<std::string> get_timer_scheme_names() {
  std::vector<std::string> names;
  for (const FeedbackScheme* scheme : kFeedbackSchemes) {
    if (!scheme->timer_name.empty()) names.emplace_back(scheme->timer_name);
  }
  return names;
}

const FeedbackScheme& select_feedback_scheme(const ProtocolSettings& settings) {
  const control::RequiredFeedback required = control::get_required_feedback(settings.power.scheme);
  const FeedbackScheme* selected = nullptr;
  for (const FeedbackScheme* scheme : kFeedbackSchemes) {
    if (scheme->provided_feedback != required) continue;
    if (selected == nullptr || scheme->timer_name == settings.timer_scheme) selected = scheme;
  }
  if (selected == nullptr)
    throw std::logic_error(
        "no scheme in schemes.inc provides the feedback that power.scheme requires");
  return *selected;
}

}  // namespace airsum::protocol
