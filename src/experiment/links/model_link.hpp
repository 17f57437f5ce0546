#pragma once

#include <memory>

#include "control/backoff.hpp"
#include "control/scheme.hpp"
#include "experiment/gradient_source.hpp"
#include "experiment/links/flat_channel.hpp"
#include "experiment/links/link.hpp"
#include "experiment/trial_context.hpp"

namespace airsum::experiment {

struct ModelLinkConfig {
  FlatChannelConfig channel;
  control::PowerSettings power;
  double path_gain_db;  ///< Of device 1
  double noise_dbm;
  bool is_timer_ideal;
  double timer_step_db;
  std::optional<control::BackoffMap> backoff;  ///< Unset for the slot timer
};

/// The paper's equations (3) and (4) on a flat channel, with no IQ samples.
std::unique_ptr<Link> make_model_link(const ModelLinkConfig& config, const TrialContext& trial,
                                      GradientSource& source, GroundTruthSink& ground_truth);

}  // namespace airsum::experiment
