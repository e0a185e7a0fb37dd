// Open MPI's all-reduce. Usage: mpirun -n RANKS mpi BYTES...
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include "timing.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Peer peer;
  MPI_Comm_rank(MPI_COMM_WORLD, &peer.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &peer.size);
  peer.barrier = [] { MPI_Barrier(MPI_COMM_WORLD); };
  peer.sumInPlace = [](float* data, size_t count) {
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  };
  int status = sweep(peer, argv + 1);
  MPI_Finalize();
  return status;
}
