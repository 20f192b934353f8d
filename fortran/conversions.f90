! From Fortran's arguments to C's, and back. "caller" is the public name, for messages. Procedures
! are recursive so that no compiler gives them static variables, which threads would share.

public :: armci_offset
interface armci_offset
    module procedure offset_narrow, offset_wide
end interface

interface
    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
        import
        type(c_ptr), value :: text
    end function
end interface

contains

! Ends the job. Each # in the problem stands for the next of the numbers.
recursive subroutine fail(caller, problem, numbers)
    character(*), intent(in) :: caller, problem
    integer(wide), optional, intent(in) :: numbers(:)
    character(:), allocatable :: message
    character(20) :: digits
    type(c_funptr), volatile :: guard
    integer :: i, mark

    ! Any reference would do: it makes a module that was built for another MPI fail to link.
    guard = c_funloc(abi_guard)
    message = trim(caller)//': '//problem
    if (present(numbers)) then
        do i = 1, size(numbers)
            write (digits, '(i0)') numbers(i)
            mark = index(message, '#')
            message = message(:mark - 1)//trim(digits)//message(mark + 1:)
        end do
    end if
    call c_ARMCI_Error(message//c_null_char, 1_c_int)
end subroutine

! As with stat=, a failure that the caller does not ask about ends the job.
recursive subroutine give_status(caller, status, rc)
    character(*), intent(in) :: caller
    integer(c_int), intent(in) :: status
    integer, optional, intent(out) :: rc

    if (present(rc)) then
        rc = status
    else if (status /= 0) then
        call fail(caller, 'it has failed; give it an rc argument to go on after that')
    end if
end subroutine

elemental logical function fits_int(number)
    integer(wide), intent(in) :: number

    fits_int = number <= huge(0_c_int) .and. number >= -int(huge(0_c_int), wide) - 1
end function

recursive subroutine check_int(caller, name, number)
    character(*), intent(in) :: caller, name
    integer(wide), value :: number

    if (.not. fits_int(number)) call fail(caller, name//' is #, but must fit in 32 bits', [number])
end subroutine

recursive subroutine check_entries(caller, name, entries, needed)
    character(*), intent(in) :: caller, name
    integer, intent(in) :: entries, needed

    if (entries < needed) call fail(caller, name//' has # entries, but needs #', &
                                    int([entries, needed], wide))
end subroutine

! Entries beyond those that are needed may be undefined.
recursive subroutine narrow(caller, name, numbers, needed, ints)
    character(*), intent(in) :: caller, name
    integer, intent(in) :: numbers(:), needed
    integer(c_int), intent(out) :: ints(*)
    integer :: i

    if (size(numbers) < needed) call check_entries(caller, name, size(numbers), needed)
    do i = 1, needed
        if (kind(numbers) /= c_int) call check_int(caller, name, int(numbers(i), wide))
        ints(i) = int(numbers(i), c_int)
    end do
end subroutine

recursive function to_text(string) result(text)
    type(c_ptr), value :: string
    character(:), allocatable :: text
    character(kind=c_char), pointer :: characters(:)
    integer :: i

    call c_f_pointer(string, characters, [c_strlen(string)])
    allocate (character(size(characters)) :: text)
    do i = 1, size(characters)
        text(i:i) = characters(i)
    end do
end function

recursive type(c_ptr) function handle_address(handle)
    type(armci_hdl_t), target, optional :: handle

    handle_address = c_null_ptr
    if (present(handle)) handle_address = c_loc(handle)
end function

recursive integer(wide) function to_number(address)
    type(c_ptr), value :: address

    to_number = transfer(address, to_number)
end function

recursive type(c_ptr) function to_address(number)
    integer(wide), value :: number

    to_address = transfer(number, to_address)
end function

recursive type(c_ptr) function offset_wide(address, bytes)
    type(c_ptr), value :: address
    integer(wide), intent(in) :: bytes

    offset_wide = to_address(to_number(address) + bytes)
end function

recursive type(c_ptr) function offset_narrow(address, bytes)
    type(c_ptr), value :: address
    integer(c_int32_t), intent(in) :: bytes

    offset_narrow = offset_wide(address, int(bytes, wide))
end function

