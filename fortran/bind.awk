# Reads the C headers, and writes a part of the module. Set part to constants or functions, and
# have_mpi to 0 or 1. A declaration that no rule covers is an error.

BEGIN {
    kind["int"] = kind["armci_domain_t"] = "c_int"
    kind["long"] = kind["unsigned long"] = kind["armci_size_t"] = "c_long"
    kind["long long"] = "c_long_long"
    kind["size_t"] = "c_size_t"
    kind["int32_t"] = "c_int32_t"
    kind["int64_t"] = kind["uint64_t"] = "c_int64_t"
    kind["MPI_Comm"] = "armci_comm_t"
    for (type in kind)
        fortran[type] = "integer(" kind[type] ")"
    fortran["float"] = "real(c_float)"
    fortran["double"] = "real(c_double)"

    # What a result of type int means. These match the name without its prefix.
    STATUS = "^(Init(_args|_thread.*)?|Finalize|Malloc.*|Free.*|(Nb)?(Put|Acc).*|(Nb)?Get[SV]?|" \
             "Get_completion|Wait.*|Rmw|(Nb)?Atomic.*|All(gather|toall)|" \
             "(Create|Destroy)_mutexes.*|Group_(split|dup)|Counter)$"
    PREDICATE = "^(Initialized|Uses_shm.*|Same_node|sameclusnode|domain_same_id|" \
                "stride_info_has_more|Probe_completion)$"
    NUMBER = "^(GetValueInt|Test|Trylock_hdl|Absolute_id|domain_.*|msg_(me|nproc|rcvany)|" \
             "stride_info_.*)$"
    COUNT = "^notify(_wait)?$"
    REDUNDANT = "^(Init_mpi_comm|Group_rank)$"

    # How many entries the library reads from an array.
    needed["src_stride"] = needed["dst_stride"] = needed["stride"] = "levels"
    needed["count"] = "levels + 1"
}

function die(problem) {
    print "bind.awk: " name ": " problem | "cat >&2"
    exit 1
}

function trimmed(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function listed(list, item) { return list == "" ? item : list ", " item }

function declare(line) { declarations = declarations line "\n" }

# ---- Arguments. Each adds to the C interface, to the wrapper, and to the call between them. ----

function in_c(argument, declaration, actual) {
    c_dummies = listed(c_dummies, argument)
    c_declarations = c_declarations "        " declaration "\n"
    actuals = listed(actuals, actual)
}

function in_wrapper(argument, declaration) {
    dummies = listed(dummies, argument)
    add_local(declaration)
}

function add_local(declaration) { locals = locals "    " declaration "\n" }

function add_step(step) { before = before "    " step "\n" }

# For the checks' messages.
function naming(argument) { return "'" name "', '" argument "', " }

# These come from c_sizeof, from MPI or from a literal, so either kind of integer is accepted.
function takes_either_kind(type, argument) {
    return argument ~ /^(bytes|capacity|offset|comm|domain)$/ ||
           (type " " argument) ~ /^(long value|int64_t increment)$/
}

function add_scalar(type, argument,    declared, actual) {
    declared = fortran[type]
    actual = argument
    if (kind[type] ~ /^c_int(32_t)?$/) {
        declared = "integer"
        actual = "int(" argument ", c_int)"
        add_step("if (kind(" argument ") /= c_int) call check_int(" naming(argument) "int(" argument ", wide))")
    } else if (type == "MPI_Comm") {
        actual = "comm_to_c(int(comm, mpi_fint))"
    } else if (takes_either_kind(type, argument)) {
        actual = "int(" argument ", " kind[type] ")"
    }
    if (takes_either_kind(type, argument))
        declared = "integer(@KIND@)"
    in_wrapper(argument, declared ", intent(in) :: " argument)
    in_c(argument, fortran[type] ", value :: " argument, actual)
}

# By value: with intent(in), gfortran would take the memory at the address to stay unchanged.
function add_address(argument) {
    in_wrapper(argument, "type(c_ptr), value :: " argument)
    in_c(argument, "type(c_ptr), value :: " argument, argument)
}

# Strides and counts get room of a fixed size, which needs no allocation. C refuses too many levels.
function add_int_array(argument,    room, entries) {
    if (argument in needed) {
        room = "ARMCI_MAX_STRIDE_LEVEL + 1"
        entries = "min(" needed[argument] ", " room ")"
    } else if (argument == "ranks") {
        room = "ubound(ranks, 1)"
        entries = "size"
    } else {
        die("the length of " argument " is unknown")
    }
    in_wrapper(argument, "integer, intent(in) :: " argument "(:)")
    add_local("integer(c_int) :: c_" argument "(" room ")")
    add_step("call narrow(" naming(argument) argument ", " entries ", c_" argument ")")
    in_c(argument, "integer(c_int), intent(in) :: " argument "(*)", "c_" argument)
}

function add_int_result(argument,    is_optional) {
    is_optional = argument ~ /^(received|awaited)$/
    in_wrapper(argument, "integer, " (is_optional ? "optional, " : "") "intent(out) :: " argument)
    add_local("integer(c_int) :: c_" argument)
    in_c(argument, "integer(c_int), intent(out) :: " argument, "c_" argument)
    after = after "    " (is_optional ? "if (present(" argument ")) " : "") argument " = c_" argument "\n"
}

function add_table(    entries) {
    entries = name ~ /exchange/ ? "n" : name ~ /group/ ? "int(group%size)" : "armci_msg_nproc()"
    in_wrapper("table", "type(c_ptr), contiguous, intent(inout) :: table(:)")
    in_c("table", "type(c_ptr), intent(inout) :: table(*)", "table")
    add_step("call check_entries(" naming("table") "ubound(table, 1), " entries ")")
}

function add_structure(type, argument, is_const,    declaration) {
    declaration = "type(" type "), target, intent(" (is_const ? "in" : "inout") ") :: " argument
    if (argument ~ /^(iov|remotes)$/)
        declaration = declaration "(*)"
    in_wrapper(argument, declaration)
    in_c(argument, declaration, argument)
}

function add_pointer(type, argument, is_const) {
    if (argument ~ /^arg[cv]$/) {
        in_c(argument, "type(c_ptr), value :: " argument, "c_null_ptr")
    } else if (argument == "table") {
        add_table()
    } else if (argument == "remotes") {
        add_structure("c_ptr", argument, 1)
    } else if (type == "void" || argument ~ /^(buffer|flag|remote)$/) {
        add_address(argument)
    } else if (type == "char") {
        in_wrapper(argument, "character(*), intent(in) :: " argument)
        in_c(argument, "character(kind=c_char), intent(in) :: " argument "(*)",
             "trim(" argument ")//c_null_char")
    } else if (argument == "x") {
        in_wrapper("x", (type == "int" ? "integer" : fortran[type]) ", target, intent(inout) :: x(*)")
        in_c("x", "type(c_ptr), value :: x", "c_loc(x)")
    } else if (type == "int") {
        if (is_const)
            add_int_array(argument)
        else
            add_int_result(argument)
    } else if (type == "uint64_t") {
        in_wrapper(argument, fortran[type] ", intent(out) :: " argument)
        in_c(argument, fortran[type] ", intent(out) :: " argument, argument)
    } else if (type == "armci_hdl_t" && name ~ /_Nb/) {
        in_wrapper(argument, "type(armci_hdl_t), target, optional, intent(inout) :: " argument)
        in_c(argument, "type(c_ptr), value :: " argument, "handle_address(" argument ")")
    } else if (type ~ /^(ARMCI_Group|armci_(hdl|giov|meminfo)_t|armcix_completion_t|stride_info_t)$/) {
        add_structure(type, argument, is_const)
    } else {
        die("no rule covers a pointer to " type)
    }
}

function add_argument(text,    is_const, is_pointer, argument, type) {
    is_const = sub(/^(longarm_)?const /, "", text)
    is_pointer = gsub(/\*|\[\]/, "", text)
    match(text, /[a-z_]+$/)
    argument = substr(text, RSTART)
    type = trimmed(substr(text, 1, RSTART - 1))
    if (is_pointer) {
        add_pointer(type, argument, is_const)
    } else if (type == "armcix_mutex_hdl_t") {
        in_wrapper(argument, "type(armcix_mutex_hdl_t), intent(in) :: " argument)
        in_c(argument, "type(c_ptr), value :: " argument, argument "%ptr")
    } else if (type in fortran) {
        add_scalar(type, argument)
    } else {
        die("no rule covers an argument of type " type)
    }
}

# ---- Results. Each sets the statement that makes the call. ----

function returns(type, expression) {
    unit = "function"
    add_local(type " :: answer")
    statement = "answer = " expression
}

function add_int_meaning(call,    stem) {
    stem = name
    sub(/^[A-Za-z]+_/, "", stem)
    if (stem ~ STATUS) {
        in_wrapper("rc", "integer, optional, intent(out) :: rc")
        statement = "call give_status('" name "', " call ", rc)"
    } else if (stem ~ PREDICATE) {
        returns("logical", call " /= 0")
    } else if (stem ~ NUMBER) {
        returns("integer", call)
    } else if (stem ~ COUNT) {
        in_wrapper("total", "integer, optional, intent(out) :: total")
        add_local("integer(c_int) :: answer")
        statement = "answer = " call "\n    if (present(total)) total = answer"
    } else if (stem ~ REDUNDANT) {
        add_local("integer(c_int) :: unused")
        statement = "unused = " call
    } else {
        die("say what its result means")
    }
}

function add_result(type,    call, as_long) {
    call = "c_" name "(" actuals ")"
    unit = "subroutine"
    c_result = type in fortran ? fortran[type] : "type(c_ptr)"
    if (name ~ /_igop$/) {
        as_long = call
        sub(/_igop\(/, "_lgop(", as_long)
        statement = "if (kind(x) == c_int) then\n        call " call "\n    else\n        call " as_long "\n    end if"
    } else if (type == "void") {
        statement = "call " call
    } else if (type == "int") {
        add_int_meaning(call)
    } else if (type == "int32_t") {
        returns("integer", call)
    } else if (type == "MPI_Comm") {
        returns("integer(mpi_fint)", "comm_from_c(" call ")")
    } else if (type == "const char *") {
        returns("character(:), allocatable", "to_text(" call ")")
    } else if (type == "armcix_mutex_hdl_t") {
        returns("type(armcix_mutex_hdl_t)", "armcix_mutex_hdl_t(" call ")")
    } else if (type == "void *" || type in fortran) {
        returns(c_result, call)
    } else {
        die("no rule covers a result of type " type)
    }
}

# ---- Declarations ----

function add_interface(is_void,    c_unit) {
    c_unit = is_void ? "subroutine" : "function"
    declare("interface")
    declare("    " c_unit " c_" name "(" c_dummies ") &\n        bind(c, name='" name "')")
    declare("        import")
    declare(c_declarations (is_void ? "" : "        " c_result " :: c_" name "\n") "    end " c_unit)
    declare("end interface")
}

function add_wrapper(specific, integer_kind,    text) {
    text = "recursive " unit " " specific "(" dummies ")" (unit == "function" ? " result(answer)" : "") \
           "\n" locals before "    " statement "\n" after "end " unit "\n\n"
    gsub(/@KIND@/, integer_kind, text)
    procedures = procedures text
}

function add_function(prototype,    parts, arguments, count, i, type) {
    split(prototype, parts, /[()]/)
    match(parts[1], /[A-Za-z0-9_]+$/)
    name = substr(parts[1], RSTART)
    type = trimmed(substr(parts[1], 1, RSTART - 1))
    dummies = locals = c_dummies = c_declarations = actuals = before = after = ""
    count = parts[2] == "void" ? 0 : split(parts[2], arguments, /,/)
    for (i = 1; i <= count; i++)
        add_argument(trimmed(arguments[i]))
    add_result(type)

    declare("\npublic :: " name)
    add_interface(type == "void")
    if (locals !~ /@KIND@/) {
        add_wrapper(name)
        return
    }
    declare("interface " name "\n    module procedure " name "_narrow, " name "_wide\nend interface")
    add_wrapper(name "_narrow", "c_int32_t")
    add_wrapper(name "_wide", "wide")
}

function add_constant(constant, value) { declare("integer, parameter, public :: " constant " = " value) }

function add_enum(text,    names, count, i) {
    gsub(/^.*[{]|[}].*$/, "", text)
    count = split(text, names, /,/)
    for (i = 1; i <= count; i++) {
        name = trimmed(names[i])
        if (name !~ /^[A-Z0-9_]+$/)
            die("no rule covers an enumerator with a value")
        add_constant(name, i - 1)
    }
}

/^#if LONGARM_HAVE_MPI/ && !have_mpi, /^#endif/ { next }
/^(static|__attribute__)/, /^}/ { next }
part == "constants" && /^#define ARMCIX?_[A-Z_]+ [0-9]+$/ { add_constant($2, $3) }
/^(#|extern "C"|}$)/ { next }
{ source = source " " $0 }

END {
    gsub(/\/\*([^*]|\*+[^*\/])*\*+\//, "", source)
    gsub(/ +/, " ", source)
    statement_count = split(source, statements, /;/)
    for (s = 1; s <= statement_count; s++) {
        if (part == "constants" && statements[s] ~ /^ *enum /)
            add_enum(statements[s])
        else if (part == "functions" && statements[s] ~ /\) *$/)
            add_function(trimmed(statements[s]))
    }
    printf "%s\ncontains\n%s", declarations, procedures
}
