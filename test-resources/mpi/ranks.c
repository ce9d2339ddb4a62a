/* ranks MIB: each MPI rank holds MIB of memory and uses 0.3 s of CPU time. Rank 0 prints how many took part. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int count, char **words) {
    MPI_Init(&count, &words);
    long bytes = atol(words[1]) << 20;
    volatile char *memory = malloc(bytes);
    for (long offset = 0; offset < bytes; offset += 4096) {
        memory[offset] = 1;
    }
    clock_t until = clock() + CLOCKS_PER_SEC * 3 / 10;
    while (clock() < until) {
    }
    int one = 1;
    int ranks = 0;
    int rank = 0;
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        printf("%d ranks\n", ranks);
    }
    return MPI_Finalize();
}
