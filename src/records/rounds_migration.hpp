#pragma once

#include "records/checkpoint.hpp"

namespace airsum::records {

/// For a checkpoint of format 1 to 3, replaces rounds.csv with its rows up to the checkpoint under
/// the current header, and updates `checkpoint.table_sizes`. The added cells are empty. It is
/// idempotent, because a resumed run can be killed before it replaces the checkpoint.
void migrate_rounds_file(const std::filesystem::path& directory, Checkpoint& checkpoint);

}  // namespace airsum::records
