#pragma once

#include <memory>

#include "control/virtual_queues.hpp"
#include "experiment/ground_truth.hpp"
#include "experiment/links/packet_transport.hpp"
#include "experiment/local_trainer.hpp"

namespace airsum::experiment {

struct DigitalLinkConfig {
  PacketTransportConfig transport;
  control::SchedulerSettings scheduler;  ///< Its `sample_cycles` covers all local steps
  control::QueueSettings queues;
  int test_sample_count;  ///< For each round's accuracy estimate
  Seed trial_seed;
};

/// The system of docs/adaptive.md: a Lyapunov scheduler selects each round's devices, batch size
/// and bit depths, and the selected devices transmit quantised gradients in packets.
std::unique_ptr<Link> make_digital_link(const DigitalLinkConfig& config, const TrialContext& trial,
                                        const learning::Task& task, const LocalTrainer& trainer,
                                        GroundTruthSink& ground_truth);

}  // namespace airsum::experiment
