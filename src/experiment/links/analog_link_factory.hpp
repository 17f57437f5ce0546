#pragma once

#include <memory>
#include <variant>

#include "experiment/links/model_link.hpp"
#include "experiment/links/round_reporter.hpp"
#include "runtime/network_config.hpp"

namespace airsum::experiment {

struct ErrorFreeLinkConfig {};

struct RadioLinkConfig {
  runtime::NetworkConfig network;
  ReporterConfig reporter;
  std::size_t value_count;
};

using AnalogLinkConfig = std::variant<ErrorFreeLinkConfig, ModelLinkConfig, RadioLinkConfig>;

/// The link of one trial whose devices are all in this process.
std::unique_ptr<Link> make_analog_link(const AnalogLinkConfig& config, const TrialContext& trial,
                                       GradientSource& source, GroundTruthSink& ground_truth);

}  // namespace airsum::experiment
