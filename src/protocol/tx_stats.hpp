#pragma once

namespace airsum::protocol {

/// What a device transmitted in a round. It serves the records only; the protocol never sends it.
struct DeviceTxStats {
  double payload_energy = 0;     ///< In ticks at peak power, over all attempts
  double signalling_energy = 0;  ///< Of pilots, timers and reference symbols, in the same unit
  double gain = 0;               ///< Receive amplitude at the server, at peak power
  double amplitude = 0;          ///< Receive amplitude at the server, per unit of the gradient
};

}  // namespace airsum::protocol
