! Communicators of an MPI such as Open MPI, whose handles are pointers in C.

interface
    integer(armci_comm_t) function comm_to_c(comm) bind(c, name='MPI_Comm_f2c')
        import
        integer(mpi_fint), value :: comm
    end function

    integer(mpi_fint) function comm_from_c(comm) bind(c, name='MPI_Comm_c2f')
        import
        integer(armci_comm_t), value :: comm
    end function
end interface
