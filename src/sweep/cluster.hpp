#pragma once

#include <memory>
#include <string>

namespace airsum::sweep {

/// The MPI processes of a sweep. `broadcast` and `gather` are collective: every rank must call them
/// in the same order.
class Cluster {
 public:
  virtual ~Cluster() = default;

  [[nodiscard]] virtual int get_rank() const = 0;
  [[nodiscard]] virtual int get_size() const = 0;
  /// Returns rank 0's `bytes` on every rank.
  virtual std::string broadcast(std::string bytes) = 0;
  /// Returns the concatenation of every rank's `bytes` on rank 0, and "" on other ranks.
  virtual std::string gather(const std::string& bytes) = 0;
  /// Terminates every rank with `exit_status`.
  virtual void abort(int exit_status) = 0;
};

/// Returns null unless mpirun or srun started more than one process.
std::unique_ptr<Cluster> join_cluster();

}  // namespace airsum::sweep
