! The calls that take or give a communicator. MPI's own Fortran has integers of C's size.
program with_mpi
    use checks
    use mpi, only: MPI_COMM_WORLD, MPI_Comm_rank, MPI_Comm_split
    implicit none

    integer(c_int) :: world_rank, rank, reversed, error
    type(ARMCI_Group) :: world

    call armci_msg_init()
    call MPI_Comm_rank(MPI_COMM_WORLD, world_rank, error)
    call MPI_Comm_split(MPI_COMM_WORLD, 0_c_int, -world_rank, reversed, error)
    call ARMCI_Init_mpi_comm(reversed)
    call find_place()
    call expect(me == nproc - 1 - world_rank, 'the rank in a communicator')
    call ARMCI_Group_get_world(world)
    call MPI_Comm_rank(armci_group_comm(world), rank, error)
    call expect(rank == me, 'the rank in the communicator of a group')
    call ARMCI_Finalize()

    call ARMCI_Init_thread_comm(0, int(MPI_COMM_WORLD))
    call expect(armci_msg_me() == world_rank, 'the rank in the world')
    call ARMCI_Finalize()

    call armci_msg_init_comm(reversed)
    call ARMCI_Init()
    call expect(armci_msg_me() == me, 'the rank in the default communicator')
    call armci_msg_finalize()
end program
