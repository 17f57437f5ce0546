#pragma once

#include "io/json.hpp"
#include "records/recording.hpp"

namespace airsum::records {

/// Converts the schedule in the SigMF object `global` of a format-1 recording to symbol runs.
/// `recording` must have its parameters and captures. With `iq` mapping and free clocks, this reads
/// the reference symbols from the samples of `metadata_path`.
protocol::DecodeParameters migrate_decode_parameters(const io::Json& global,
                                                     const Recording& recording, int sender_count,
                                                     const std::filesystem::path& metadata_path);

}  // namespace airsum::records
