#include "sweep/cluster.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "core/error.hpp"
#include "core/module.hpp"

namespace airsum::sweep {

std::unique_ptr<Cluster> join_cluster() {
  constexpr const char* kModule = "drivers/airsum-mpi.so";
  long process_count = 1;
  for (const char* name : {"SLURM_STEP_NUM_TASKS", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"}) {
    if (const char* value = std::getenv(name)) process_count = std::strtol(value, nullptr, 10);
  }
  if (process_count <= 1) return nullptr;
  if (!has_module(kModule)) {
    throw InputError("airsum was built without MPI. Install libopenmpi-dev and build again");
  }
  auto cluster = create_from_module<Cluster>(kModule, "airsum_open_cluster", process_count);
  if (cluster->get_size() == process_count) return cluster;
  throw InputError(
      fmt::format("MPI_COMM_WORLD has {} ranks, but {} processes were started. Use the mpirun of "
                  "the MPI library that airsum was built with, or srun --mpi=pmix",
                  cluster->get_size(), process_count));
}

}  // namespace airsum::sweep
