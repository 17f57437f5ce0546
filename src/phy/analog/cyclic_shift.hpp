#pragma once

// Timer slots and reference symbols are cyclic shifts: one orthogonal signal per active subcarrier
// in one symbol. After precoding they arrive in phase, so devices that select the same shift add
// coherently.

#include "phy/spectrum.hpp"

namespace airsum::phy {

/// The subcarrier values of cyclic shift `shift`, each with magnitude `amplitude`.
Spectrum make_cyclic_shift(const Numerology& numerology, int shift, double amplitude);

/// The complex amplitude of every cyclic shift in the equalised `values`.
Spectrum compute_shift_amplitudes(const Spectrum& values);

}  // namespace airsum::phy
