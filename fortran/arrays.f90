! The arrays of armci_malloc_fa, in which the caller's own part stands for any other rank's.

! Bounds are kept as all the lower ones, and then the extents.
type :: collective_array
    type(ARMCI_Group) :: group
    integer :: element
    integer(wide) :: address, bytes ! the caller's
    integer(wide), allocatable :: bounds(:) ! the caller's
    integer(wide), allocatable :: address_on(:) ! by world rank, and 0 outside the group
    integer(wide), allocatable :: bounds_on(:, :) ! by world rank, but only if some differ
    type(collective_array), pointer :: next => null()
end type

! The newest comes first, and so hides any at its address that ARMCI_Finalize has freed.
type(collective_array), pointer, save :: live_arrays => null()

contains

recursive subroutine exchange_bounds(array)
    type(collective_array), intent(inout) :: array
    integer(wide) :: own(2*max_rank + 2), highest(2*size(own))
    integer(wide), allocatable :: gathered(:, :)
    integer :: member

    own = 0
    own(:2 + size(array%bounds)) = [int([array%element, size(array%bounds)], wide), array%bounds]
    highest = [own, -own]
    call armci_msg_group_lgop(highest, size(highest), 'max', array%group)
    own = highest(:size(own)) + highest(size(own) + 1:)
    if (any(own(:2) /= 0)) call fail('armci_malloc_fa', &
                                     'the array must have one type and rank everywhere')
    if (all(own == 0)) return

    allocate (gathered(size(array%bounds), 0:array%group%size - 1), source=0_wide)
    gathered(:, array%group%rank) = array%bounds
    call armci_msg_group_lgop(gathered, size(gathered), '+', array%group)
    allocate (array%bounds_on(size(array%bounds), 0:armci_msg_nproc() - 1))
    do member = 0, array%group%size - 1
        array%bounds_on(:, ARMCI_Absolute_id(array%group, member)) = gathered(:, member)
    end do
end subroutine

! An empty array gets room for one element, so that it has an address to be known by.
recursive subroutine measure(array, rank, lb, ub)
    type(collective_array), intent(inout) :: array
    integer, intent(in) :: rank, lb(:), ub(:)
    integer(wide) :: extent(rank)

    call check_entries('armci_malloc_fa', 'lb', size(lb), rank)
    call check_entries('armci_malloc_fa', 'ub', size(ub), rank)
    if (product(max(real(ub(:rank), c_double) - lb(:rank) + 1, 1.0_c_double)) > 2.0_c_double**58) &
        call fail('armci_malloc_fa', 'lb and ub describe more elements than can be addressed')
    extent = max(int(ub(:rank), wide) - lb(:rank) + 1, 0_wide)
    array%bounds = [int(lb(:rank), wide), extent]
    array%bytes = max(product(extent), 1_wide)*element_bytes(array%element)
end subroutine

! Gives the caller's block and the number of elements that fit, which is 0 after a failure.
recursive subroutine allocate_array(element, rank, lb, ub, rc, group, block, elements)
    integer, intent(in) :: element, rank, lb(:), ub(:)
    integer, optional, intent(out) :: rc
    type(ARMCI_Group), optional, intent(in) :: group
    type(c_ptr), intent(out) :: block
    integer(wide), intent(out) :: elements
    type(collective_array), pointer :: array
    type(c_ptr), allocatable :: table(:)
    integer(c_int) :: status
    integer :: member

    allocate (array)
    array%element = element
    call measure(array, rank, lb, ub)
    if (present(group)) then
        array%group = group
    else
        call ARMCI_Group_get_world(array%group)
    end if
    allocate (table(0:array%group%size))
    status = c_ARMCI_Malloc_group(table, array%bytes, array%group)
    call give_status('armci_malloc_fa', status, rc)
    block = c_null_ptr
    elements = 0
    if (status /= 0) then
        deallocate (array)
        return
    end if

    block = table(array%group%rank)
    elements = array%bytes/element_bytes(element)
    array%address = to_number(block)
    allocate (array%address_on(0:armci_msg_nproc() - 1), source=0_wide)
    do member = 0, array%group%size - 1
        array%address_on(ARMCI_Absolute_id(array%group, member)) = to_number(table(member))
    end do
    call exchange_bounds(array)
    array%next => live_arrays
    live_arrays => array
end subroutine

recursive function array_at(caller, name, address) result(array)
    character(*), intent(in) :: caller, name
    integer(wide), intent(in) :: address
    type(collective_array), pointer :: array

    array => live_arrays
    do while (associated(array))
        if (address >= array%address .and. address < array%address + array%bytes) return
        array => array%next
    end do
    call fail(caller, name//' must lie in an array from armci_malloc_fa, not yet freed')
end function

recursive function array_that_is(caller, name, whole) result(array)
    character(*), intent(in) :: caller, name
    type(patch), intent(in) :: whole
    type(collective_array), pointer :: array
    logical :: is_whole

    call check_associated(caller, name, whole)
    array => array_at(caller, name, whole%address)
    is_whole = whole%address == array%address .and. 2*whole%rank == size(array%bounds)
    if (is_whole) is_whole = all(whole%extent(:whole%rank) == array%bounds(whole%rank + 1:))
    if (.not. is_whole) call fail(caller, name//' must be a whole array, and not a section')
end function

recursive subroutine free_array(whole, rc)
    type(patch), intent(in) :: whole
    integer, optional, intent(out) :: rc
    type(collective_array), pointer :: array, before

    array => array_that_is('armci_free_fa', 'a', whole)
    call ARMCI_Free_group(to_address(array%address), array%group, rc)
    if (associated(array, live_arrays)) then
        live_arrays => array%next
    else
        before => live_arrays
        do while (.not. associated(array, before%next))
            before => before%next
        end do
        before%next => array%next
    end if
    deallocate (array)
end subroutine

recursive integer(wide) function address_on(caller, array, proc) result(address)
    character(*), intent(in) :: caller
    type(collective_array), intent(in) :: array
    integer, intent(in) :: proc

    address = 0
    if (proc >= 0 .and. proc < size(array%address_on)) address = array%address_on(proc)
    if (address == 0) call fail(caller, 'proc is #, but must be the world rank of one of '// &
                                'those that allocated the array', [int(proc, wide)])
end function

! From a section of the caller's array to the same section of proc's.
recursive subroutine aim(caller, name, section, proc)
    character(*), intent(in) :: caller, name
    type(patch), intent(inout) :: section
    integer, intent(in) :: proc
    type(collective_array), pointer :: array

    call check_associated(caller, name, section)
    if (is_empty(section)) return
    array => array_at(caller, name, section%address)
    section%address = section%address - array%address + address_on(caller, array, proc)
    if (.not. allocated(array%bounds_on)) return
    if (any(array%bounds_on(:, proc) /= array%bounds)) &
        call fail(caller, 'the array has other bounds on rank #, so a section cannot '// &
                  'name its elements; use an armci_slice', [int(proc, wide)])
end subroutine

! From the caller's whole array to the whole of proc's.
recursive subroutine aim_whole(caller, name, whole, proc)
    character(*), intent(in) :: caller, name
    type(patch), intent(inout) :: whole
    integer, intent(in) :: proc
    type(collective_array), pointer :: array
    integer(wide) :: address

    array => array_that_is(caller, name, whole)
    address = address_on(caller, array, proc)
    if (allocated(array%bounds_on)) then
        whole = whole_array(address, array%element, array%bounds_on(:, proc))
    else
        whole = whole_array(address, array%element, array%bounds)
    end if
end subroutine

recursive subroutine move_sections(operation, src, dst, proc, scale, handle)
    integer, value :: operation
    type(patch), target :: src, dst
    integer, intent(in) :: proc
    type(c_ptr), value :: scale
    type(armci_hdl_t), target, optional, intent(inout) :: handle

    if (operation == get .or. operation == nbget) then
        call aim(name_of(operation), 'src', src, proc)
    else
        call aim(name_of(operation), 'dst', dst, proc)
    end if
    call move(operation, src, dst, proc, scale, handle_address(handle))
end subroutine

recursive subroutine move_slices(operation, src, src_slice, dst, dst_slice, proc, scale, rc, handle)
    integer, value :: operation
    type(patch), target :: src, dst
    type(armci_slice), intent(in) :: src_slice, dst_slice
    integer, intent(in) :: proc
    type(c_ptr), value :: scale
    integer, optional, intent(out) :: rc
    type(armci_hdl_t), target, optional, intent(inout) :: handle

    if (operation == get .or. operation == nbget) then
        call aim_whole(name_of(operation), 'src', src, proc)
    else
        call aim_whole(name_of(operation), 'dst', dst, proc)
    end if
    call cut(name_of(operation), 'src_slice', src, src_slice)
    call cut(name_of(operation), 'dst_slice', dst, dst_slice)
    call move(operation, src, dst, proc, scale, handle_address(handle))
    if (present(rc)) rc = 0
end subroutine

recursive type(c_ptr) function element_address(caller, name, element, proc)
    character(*), intent(in) :: caller, name
    type(patch), target :: element
    integer, intent(in) :: proc

    call aim(caller, name, element, proc)
    element_address = to_address(element%address)
end function

recursive integer(wide) function fetch_add(counter, increment, proc) result(old)
    type(patch), target :: counter
    integer, intent(in) :: increment, proc
    integer(c_int), target :: narrow_old

    associate (remote => element_address('armci_fetch_add_fa', 'counter', counter, proc))
        if (counter%element == ARMCI_ACC_LNG) then
            old = ARMCIX_Fetch_add64(remote, increment, proc)
        else
            call ARMCI_Rmw(ARMCI_FETCH_AND_ADD, c_loc(narrow_old), remote, increment, proc)
            old = narrow_old
        end if
    end associate
end function

