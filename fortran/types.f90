! The types of the C headers, and the constants that are not plain numbers there.

integer, parameter :: wide = c_int64_t
integer, parameter, public :: armci_size_t = c_long, armci_domain_t = c_int
integer(wide), parameter, public :: ARMCIX_NO_ID = -1

! For data of the default kind of integer, whichever that is.
integer, parameter, public :: &
    ARMCI_ACC_INTEGER = merge(ARMCI_ACC_INT, ARMCI_ACC_LNG, kind(0) == c_int), &
    ARMCI_INTEGER = merge(ARMCI_INT, ARMCI_LONG, kind(0) == c_int)

type, bind(c), public :: armci_giov_t
    type(c_ptr) :: src_ptr_array, dst_ptr_array
    integer(c_int) :: bytes, ptr_array_len
end type

type, bind(c), public :: armci_hdl_t
    integer(c_int) :: opaque(2) = 0
end type

type, bind(c), public :: ARMCI_Group
    integer(armci_comm_t) :: comm = 0, reserved = 0
    integer(c_size_t) :: opaque(2) = 0
    integer(c_int) :: rank = -1, size = 0
end type

type, bind(c), public :: armci_meminfo_t
    type(c_ptr) :: armci_addr, addr
    integer(c_size_t) :: size
    integer(c_int) :: cpid
    integer(c_long) :: idlist(128)
end type

type, bind(c), public :: armcix_mutex_hdl_t
    type(c_ptr) :: ptr = c_null_ptr
end type

type, bind(c), public :: armcix_completion_t
    integer(c_int64_t) :: id
    integer(c_int) :: proc
end type

type, bind(c), public :: stride_info_t
    type(c_ptr) :: base_ptr
    integer(c_int) :: stride_levels
    integer(c_int) :: stride_arr(ARMCI_MAX_STRIDE_LEVEL), seg_count(ARMCI_MAX_STRIDE_LEVEL + 1)
    integer(c_int) :: size, pos
    integer(c_int) :: itr(ARMCI_MAX_STRIDE_LEVEL)
end type
