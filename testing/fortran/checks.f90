! What the Fortran tests share. A failed check ends the job.
module checks
    use, intrinsic :: iso_c_binding
    use armci
    implicit none

    integer :: me, nproc, right, left, cases = 0

    abstract interface
        subroutine test_case()
        end subroutine
    end interface

contains

    subroutine find_place()
        me = armci_msg_me()
        nproc = armci_msg_nproc()
        right = modulo(me + 1, nproc)
        left = modulo(me - 1, nproc)
    end subroutine

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what

        if (.not. holds) call ARMCI_Error('this is wrong: '//what, 1)
    end subroutine

    subroutine run(name, test)
        character(*), intent(in) :: name
        procedure(test_case) :: test

        call test()
        call ARMCI_Barrier()
        cases = cases + 1
        if (me == 0) print '(a,i0,2a)', 'ok ', cases, ' - ', name
    end subroutine

    subroutine print_plan()
        if (me == 0) print '(a,i0)', '1..', cases
    end subroutine

end module
