! Communicators of an MPI such as MPICH, whose handles are the same numbers in C and in Fortran.

contains

integer(armci_comm_t) function comm_to_c(comm)
    integer(mpi_fint), intent(in) :: comm

    comm_to_c = int(comm, armci_comm_t)
end function

integer(mpi_fint) function comm_from_c(comm)
    integer(armci_comm_t), intent(in) :: comm

    comm_from_c = int(comm, mpi_fint)
end function

