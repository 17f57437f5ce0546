#include <mpi.h>

#include <thread>

#include "core/module.hpp"
#include "sweep/cluster.hpp"

namespace airsum::sweep {
namespace {

class MpiCluster final : public Cluster {
 public:
  MpiCluster() {
    int thread_support = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &thread_support);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  MpiCluster(const MpiCluster&) = delete;
  MpiCluster& operator=(const MpiCluster&) = delete;
  ~MpiCluster() override { MPI_Finalize(); }

  [[nodiscard]] int get_rank() const override { return rank_; }
  [[nodiscard]] int get_size() const override { return size_; }

  std::string broadcast(std::string bytes) override {
    wait_for_barrier();
    int count = static_cast<int>(bytes.size());
    MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
    bytes.resize(count);
    MPI_Bcast(bytes.data(), count, MPI_BYTE, 0, MPI_COMM_WORLD);
    return bytes;
  }

  std::string gather(const std::string& bytes) override {
    wait_for_barrier();
    if (rank_ > 0) {
      MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, 0, 0, MPI_COMM_WORLD);
      return "";
    }
    std::string gathered = bytes;
    for (int source_rank = 1; source_rank < size_; ++source_rank) {
      MPI_Status status;
      int count = 0;
      MPI_Probe(source_rank, 0, MPI_COMM_WORLD, &status);
      MPI_Get_count(&status, MPI_BYTE, &count);
      gathered.resize(gathered.size() + count);
      MPI_Recv(gathered.data() + gathered.size() - count, count, MPI_BYTE, source_rank, 0,
               MPI_COMM_WORLD, &status);
    }
    return gathered;
  }

  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  /// Blocking MPI calls busy-wait, which would take a core from a rank that is still computing.
  static void wait_for_barrier() {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_complete = 0; is_complete == 0;
         std::this_thread::sleep_for(std::chrono::microseconds(200))) {
      MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE);
    }
  }

  int rank_ = 0;
  int size_ = 1;
};

}  // namespace

AIRSUM_MODULE_ENTRY Cluster* airsum_open_cluster(const long& /*process_count*/) {
  return new MpiCluster();
}

}  // namespace airsum::sweep
