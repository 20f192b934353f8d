! Patches, which describe an array of any type and rank, and transfers between two of them.

integer, parameter :: max_rank = 7
integer, parameter :: element_bytes(ARMCI_ACC_INT:ARMCI_ACC_DCP) = [4, 8, 4, 8, 8, 16]

! Only the first rank entries are defined. Strides are in bytes.
type :: patch
    integer(wide) :: address
    integer :: element, rank
    integer(wide) :: lower(max_rank), extent(max_rank), stride(max_rank)
end type

! The section (lo(1):hi(1):stride(1), ...) of an array, in that array's bounds.
type, public :: armci_slice
    integer :: lo(max_rank) = 1, hi(max_rank) = 1, stride(max_rank) = 1
end type

interface armci_slice
    module procedure new_slice
end interface

integer, parameter :: put = 1, get = 2, acc = 3, nbput = 4, nbget = 5, nbacc = 6
character(*), parameter :: name_of(put:nbacc) = [character(14) :: 'armci_put_fa', 'armci_get_fa', &
    'armci_acc_fa', 'armci_nbput_fa', 'armci_nbget_fa', 'armci_nbacc_fa']

type :: request
    integer :: operation
    integer(c_int) :: proc, element
    type(c_ptr) :: scale, handle
    integer(wide) :: row ! in bytes
    integer(wide) :: extent(max_rank), src_stride(max_rank), dst_stride(max_rank)
end type

contains

recursive type(armci_slice) function new_slice(lo, hi, stride) result(slice)
    integer, intent(in) :: lo(:), hi(:)
    integer, optional, intent(in) :: stride(:)
    integer :: rank

    rank = min(size(lo), max_rank)
    call check_entries('armci_slice', 'hi', size(hi), rank)
    slice%lo(:rank) = lo(:rank)
    slice%hi(:rank) = hi(:rank)
    if (.not. present(stride)) return
    call check_entries('armci_slice', 'stride', size(stride), rank)
    slice%stride(:rank) = stride(:rank)
end function

! For a pointer that is not associated. An empty temporary may look like one, and is no mistake.
recursive subroutine place_nowhere(array, element, rank)
    type(patch), intent(out) :: array
    integer, value :: element, rank

    array = patch(0, element, rank, 1, 0, 0)
end subroutine

recursive subroutine check_associated(caller, name, array)
    character(*), intent(in) :: caller, name
    type(patch), intent(in) :: array

    if (array%address == 0) call fail(caller, name//' is a pointer that is not associated')
end subroutine

! Completes a patch that has its extents, from the address of the first element and of the second
! in each dimension that has one. An empty patch has no second elements.
recursive subroutine place(array, element, rank, first, lower, second)
    type(patch), target :: array
    integer, value :: element, rank
    type(c_ptr), value :: first
    integer(wide), intent(in) :: lower(rank)
    integer(wide), optional, intent(in) :: second(rank)
    integer :: dim

    array%address = to_number(first)
    array%element = element
    array%rank = rank
    do dim = 1, rank
        array%lower(dim) = lower(dim)
        array%stride(dim) = 0
        if (.not. present(second)) cycle
        if (array%extent(dim) > 1) array%stride(dim) = second(dim) - array%address
    end do
end subroutine

recursive logical function is_empty(array)
    type(patch), intent(in) :: array

    is_empty = any(array%extent(:array%rank) == 0)
end function

recursive subroutine check_agree(caller, one, other)
    character(*), intent(in) :: caller
    type(patch), intent(in) :: one, other

    if (is_empty(one)) return
    if (one%address /= other%address .or. any(one%stride(:one%rank) /= other%stride(:one%rank))) &
        call fail(caller, 'this compiler cannot pass parts of structures, such as a(:)%x, in '// &
                  'place; use a blocking transfer of sections, or copy them first')
end subroutine

recursive integer(wide) function count_elements(array)
    type(patch), intent(in) :: array

    count_elements = product(array%extent(:array%rank))
end function

! A contiguous array. bounds has all the lower bounds, and then the extents.
recursive type(patch) function whole_array(address, element, bounds) result(array)
    integer(wide), intent(in) :: address, bounds(:)
    integer, intent(in) :: element
    integer(wide) :: stride
    integer :: dim

    array%address = address
    array%element = element
    array%rank = size(bounds)/2
    stride = element_bytes(element)
    do dim = 1, array%rank
        array%lower(dim) = bounds(dim)
        array%extent(dim) = bounds(array%rank + dim)
        array%stride(dim) = stride
        stride = stride*array%extent(dim)
    end do
end function

recursive subroutine cut(caller, name, array, slice)
    character(*), intent(in) :: caller, name
    type(patch), intent(inout) :: array
    type(armci_slice), intent(in) :: slice
    integer(wide) :: dim, first, last, step, extent, lower, upper

    do dim = 1, array%rank
        first = slice%lo(dim)
        step = slice%stride(dim)
        if (step == 0) call fail(caller, name//' has a stride of 0 in dimension #', [dim])
        extent = max((slice%hi(dim) - first + step)/step, 0_wide)
        last = first + (extent - 1)*step
        lower = array%lower(dim)
        upper = lower + array%extent(dim) - 1
        if (extent > 0 .and. (min(first, last) < lower .or. max(first, last) > upper)) &
            call fail(caller, name//' is #:# in dimension #, but the bounds are #:#', &
                      [first, last, dim, lower, upper])
        array%address = array%address + (first - lower)*array%stride(dim)
        array%extent(dim) = extent
        array%stride(dim) = step*array%stride(dim)
    end do
end subroutine

recursive integer(c_int) function issue_contiguous(r, src, dst) result(status)
    type(request), target :: r
    type(c_ptr), value :: src, dst

    select case (r%operation)
    case (put)
        status = c_ARMCIX_Put(src, dst, r%row, r%proc)
    case (get)
        status = c_ARMCIX_Get(src, dst, r%row, r%proc)
    case (acc)
        status = c_ARMCIX_Acc(r%element, r%scale, src, dst, r%row, r%proc)
    case (nbput)
        status = c_ARMCIX_NbPut(src, dst, r%row, r%proc, r%handle)
    case (nbget)
        status = c_ARMCIX_NbGet(src, dst, r%row, r%proc, r%handle)
    case default
        status = c_ARMCIX_NbAcc(r%element, r%scale, src, dst, r%row, r%proc, r%handle)
    end select
end function

recursive integer(c_int) function issue_strided(r, src, dst, levels) result(status)
    type(request), target :: r
    type(c_ptr), value :: src, dst
    integer(c_int), value :: levels
    integer(c_int) :: from(max_rank), to(max_rank), counts(0:max_rank)

    from(:levels) = int(r%src_stride(:levels), c_int)
    to(:levels) = int(r%dst_stride(:levels), c_int)
    counts(0) = int(r%row, c_int)
    counts(1:levels) = int(r%extent(:levels), c_int)
    select case (r%operation)
    case (put)
        status = c_ARMCI_PutS(src, from, dst, to, counts, levels, r%proc)
    case (get)
        status = c_ARMCI_GetS(src, from, dst, to, counts, levels, r%proc)
    case (acc)
        status = c_ARMCI_AccS(r%element, r%scale, src, from, dst, to, counts, levels, r%proc)
    case (nbput)
        status = c_ARMCI_NbPutS(src, from, dst, to, counts, levels, r%proc, r%handle)
    case (nbget)
        status = c_ARMCI_NbGetS(src, from, dst, to, counts, levels, r%proc, r%handle)
    case default
        status = c_ARMCI_NbAccS(r%element, r%scale, src, from, dst, to, counts, levels, r%proc, &
                                r%handle)
    end select
end function

! C's strides and counts have 32 bits, so a patch that needs more goes in parts.
recursive subroutine issue(r, src, dst, levels)
    type(request), target :: r
    integer(wide), value :: src, dst
    integer(c_int), value :: levels
    integer(wide) :: i

    if (levels == 0) then
        call give_status(name_of(r%operation), &
                         issue_contiguous(r, to_address(src), to_address(dst)))
    else if (fits_int(r%row) .and. all(fits_int(r%extent(:levels)) .and. &
             fits_int(r%src_stride(:levels)) .and. fits_int(r%dst_stride(:levels)))) then
        call give_status(name_of(r%operation), &
                         issue_strided(r, to_address(src), to_address(dst), levels))
    else
        do i = 0, r%extent(levels) - 1
            call issue(r, src + i*r%src_stride(levels), dst + i*r%dst_stride(levels), &
                       levels - 1_c_int)
        end do
    end if
end subroutine

! proc has been checked. Here and wherever a patch is handed on, it is a target with no intent, lest
! a compiler take the memory that it describes to stay unchanged.
recursive subroutine move(operation, src, dst, proc, scale, handle)
    integer, intent(in) :: operation, proc
    type(patch), target :: src, dst
    type(c_ptr), value :: scale, handle
    type(request), target :: r
    integer(c_int) :: levels
    integer(wide) :: dim

    if (is_empty(src) .and. is_empty(dst)) return
    r%row = element_bytes(src%element)
    levels = 0
    do dim = 1, src%rank
        if (src%extent(dim) /= dst%extent(dim)) &
            call fail(name_of(operation), 'in dimension #, src has # elements but dst #', &
                      [dim, src%extent(dim), dst%extent(dim)])
        if (src%extent(dim) == 1) cycle
        if (levels == 0 .and. src%stride(dim) == r%row .and. dst%stride(dim) == r%row) then
            r%row = r%row*src%extent(dim)
        else
            levels = levels + 1_c_int
            r%extent(levels) = src%extent(dim)
            r%src_stride(levels) = src%stride(dim)
            r%dst_stride(levels) = dst%stride(dim)
        end if
    end do
    r%operation = operation
    r%proc = int(proc, c_int)
    r%element = int(src%element, c_int)
    r%scale = scale
    r%handle = handle
    call issue(r, src%address, dst%address, levels)
end subroutine

