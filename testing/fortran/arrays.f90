! The calls that take arrays.
module array_cases
    use checks
    implicit none

contains

    subroutine int32_elements()
        integer(c_int32_t), pointer :: a(:, :)
        integer(c_int32_t), target :: x(2, 3), got(2, 3), scale = -3
        include 'every_type.inc'
    end subroutine

    subroutine int64_elements()
        integer(c_int64_t), pointer :: a(:, :)
        integer(c_int64_t), target :: x(2, 3), got(2, 3), scale = -100000
        include 'every_type.inc'
    end subroutine

    subroutine float_elements()
        real(c_float), pointer :: a(:, :)
        real(c_float), target :: x(2, 3), got(2, 3), scale = 0.5
        include 'every_type.inc'
    end subroutine

    subroutine double_elements()
        real(c_double), pointer :: a(:, :)
        real(c_double), target :: x(2, 3), got(2, 3), scale = 0.25
        include 'every_type.inc'
    end subroutine

    subroutine complex_elements()
        complex(c_float_complex), pointer :: a(:, :)
        complex(c_float_complex), target :: x(2, 3), got(2, 3), scale = (1, 2)
        include 'every_type.inc'
    end subroutine

    subroutine double_complex_elements()
        complex(c_double_complex), pointer :: a(:, :)
        complex(c_double_complex), target :: x(2, 3), got(2, 3), scale = (-2, 1)
        include 'every_type.inc'
    end subroutine

    ! Each transfer is mirrored by an assignment, since every rank does the same to its neighbour.
    subroutine sections()
        integer, pointer :: a(:, :, :)
        integer, target :: mirror(-1:4, 5, 0:2), x(6, 5, 3)
        integer :: i, plain(5)

        x = reshape([(i, i=1, size(x))], shape(x))
        call armci_malloc_fa(a, lbound(mirror), ubound(mirror))
        call expect(all(lbound(a) == [-1, 1, 0] .and. ubound(a) == [4, 5, 2]), 'bounds')
        call armci_put_fa(x, a, right)
        mirror = x
        call armci_nbput_fa(x(6:1:-2, :2, :), a(0:2, 5:2:-3, :), right)
        mirror(0:2, 5:2:-3, :) = x(6:1:-2, :2, :)
        call armci_nbput_fa(x(:5, 2, 3), a(3, :, 1), right)
        mirror(3, :, 1) = x(:5, 2, 3)
        call armci_put_fa(-x(:, :, 1), a(:, :, 2), right)
        mirror(:, :, 2) = -x(:, :, 1)
        call armci_acc_fa(x([4, 1, 2], 1, 1), a(4, 4, :), right, scale=10)
        mirror(4, 4, :) = mirror(4, 4, :) + 10*x([4, 1, 2], 1, 1)
        call armci_put_fa(x(2:1, :, 1), a(3:2, :, 0), right)
        call armci_put_fa(2*x(2:1, :, 1), a(3:2, :, 0), right)
        call ARMCI_Barrier()
        call expect(all(a == mirror), 'puts')

        x = 0
        call armci_nbget_fa(a(0, :, :), x(2, 5:1:-1, :), right)
        call armci_get_fa(a(4, :, 0), plain, right)
        call armci_get_fa(a(2, 3, 1), i, right)
        call ARMCI_WaitAll()
        call expect(all(x(2, 5:1:-1, :) == mirror(0, :, :)) .and. count(x /= 0) == 15, 'a get')
        call expect(all(plain == mirror(4, :, 0)) .and. i == mirror(2, 3, 1), 'gets to non-targets')
        call armci_free_fa(a)
    end subroutine

    subroutine components()
        type :: particle
            integer(c_int32_t) :: label
            real(c_double) :: mass
        end type
        type(particle), target :: particles(4)
        real(c_double), pointer :: a(:), masses(:)

        call armci_malloc_fa(a, [1], [4])
        a = [1, 2, 3, 4]
        call ARMCI_Barrier()
        particles = particle(7, 0)
        masses => particles(3:)%mass
        call armci_nbget_fa(a(2), particles(3)%mass, right)
        call ARMCI_WaitAll()
        call expect(all(particles%mass == [0, 0, 2, 0]), 'a non-blocking get of one')
        call armci_get_fa(a(4:1:-1), particles%mass, right)
        call armci_get_fa(a(:2), masses, right)
        call expect(all(particles%mass == [4, 3, 1, 2] .and. particles%label == 7), 'gets')
        call armci_msg_gop_fa(particles%mass, '+')
        call expect(all(particles%mass == nproc*[4, 3, 1, 2] .and. particles%label == 7), 'a sum')
        call armci_free_fa(a)
    end subroutine

    subroutine seven_dimensions()
        real, pointer :: a(:, :, :, :, :, :, :)
        real, target :: x(2, 2, 2, 2, 2, 2, 2)
        integer :: i

        x = reshape([(i, i=1, size(x))], shape(x))
        call armci_malloc_fa(a, [(1, i=1, 7)], [(3, i=1, 7)])
        call armci_put_fa(x, a(::2, ::2, ::2, ::2, ::2, ::2, 3:2:-1), right)
        call ARMCI_Barrier()
        call expect(all(a(::2, ::2, ::2, ::2, ::2, ::2, 3:2:-1) == x), 'the elements')
        call armci_free_fa(a)
    end subroutine

    ! Only four elements of the long array are ever touched.
    subroutine long_strides()
        real(c_double), allocatable, target :: long(:, :)
        real(c_double), pointer :: a(:, :)

        allocate (long(2**28 + 1, 2))
        long(:2, :) = reshape([1, 2, 3, 4], [2, 2])
        call armci_malloc_fa(a, [1, 1], [2, 2])
        call armci_put_fa(long(:2, :), a, right)
        call armci_nbget_fa(a, long(2:1:-1, 2:1:-1), right)
        call ARMCI_Barrier()
        call expect(all([a] == [1, 2, 3, 4] .and. [long(:2, :)] == [4, 3, 2, 1]), 'the elements')
        call armci_free_fa(a)
    end subroutine

    ! Rank r has r rows, numbered from 10 r, so rank 0 has none.
    subroutine bounds_that_differ()
        real(c_double), pointer :: a(:, :)
        real(c_double), allocatable, target :: x(:, :)
        type(armci_slice) :: theirs, ours
        integer :: i, rc

        call armci_malloc_fa(a, [10*me, 1, 0], [11*me - 1, 3, 0], rc)
        call expect(rc == 0 .and. size(a) == 3*me, 'the size')
        allocate (x(-5:-6 + right, 0:1), source=0.0_c_double)
        x(:, 1) = [(i, i=1, right)]
        theirs%lo(:2) = [10*right, 3]
        theirs%hi(:2) = [11*right - 1, 3]
        ours = armci_slice([-5, 1], [-6 + right, 1])
        rc = 1
        call armci_put_fa(x, ours, a, theirs, right, rc)
        call armci_get_fa(a, theirs, x, armci_slice([-6 + right, 0], [-5, 0], [-1, 1]), right)
        call ARMCI_Barrier()
        call expect(rc == 0 .and. all(a(:, 3) == [(i, i=1, me)]), 'the put')
        call expect(all(x(:, 0) == [(i, i=right, 1, -1)]), 'the get')
        call armci_free_fa(a, rc)
    end subroutine

    subroutine groups_and_counters()
        integer(c_int32_t), pointer :: narrow(:)
        integer(c_int64_t), pointer :: wide(:), too_large(:, :)
        type(ARMCI_Group) :: world, half
        integer :: partner, rc, sums(2, 3)

        call ARMCI_Group_get_world(world)
        call ARMCIX_Group_split(world, mod(me, 2), -me, half)
        partner = modulo(me + 2, nproc)
        call armci_malloc_fa(narrow, [1], [2], group=half)
        call armci_malloc_fa(wide, [0], [1])
        call armci_malloc_fa(too_large, [1, 1], [2**21, 2**21], rc)
        call expect(rc /= 0 .and. .not. associated(too_large), 'a failed allocation')
        narrow = int([0, me], c_int32_t)
        wide = 2_c_int64_t**40
        call ARMCI_Barrier()
        call expect(armci_fetch_add_fa(narrow(2), -10, partner) == partner, 'a counter')
        call expect(armci_fetch_add_fa(wide(1), 1, right) == 2_c_int64_t**40, 'a wide counter')
        call ARMCI_PutValueInt(5, armci_address_fa(narrow(1), partner), partner)
        call ARMCI_Barrier()
        call expect(all(narrow == [5, me - 10] .and. wide - 2_c_int64_t**40 == [0, 1]), 'the sums')

        sums = me
        call armci_msg_gop_fa(sums(1, :), '+', half)
        call armci_msg_gop_fa(sums(2, 1), 'max')
        call armci_msg_bcast_fa(sums(2, 2:), mod(me, 2), half)
        call armci_msg_bcast_fa(sums(:0, :), 0)
        call expect(all(sums(1, :) == me + partner .and. &
                        sums(2, :) == [nproc - 1, mod(me, 2), mod(me, 2)]), 'collectives')
        call armci_free_fa(narrow)
        call armci_free_fa(wide)
    end subroutine

end module

program arrays
    use array_cases
    implicit none

    call ARMCI_Init()
    call find_place()
    call expect(nproc == 4, 'the number of ranks')
    call run('integers of 32 bits', int32_elements)
    call run('integers of 64 bits', int64_elements)
    call run('floats', float_elements)
    call run('doubles', double_elements)
    call run('complex floats', complex_elements)
    call run('complex doubles', double_complex_elements)
    call run('sections', sections)
    call run('components of structures', components)
    call run('seven dimensions', seven_dimensions)
    call run('strides beyond 32 bits', long_strides)
    call run('bounds that differ between ranks', bounds_that_differ)
    call run('groups, counters and collectives', groups_and_counters)
    call ARMCI_Finalize()
    call print_plan()
end program
