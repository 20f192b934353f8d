# Writes a part of the module from templates, since Fortran 2008 needs a procedure for each type and
# rank of array. A template runs from a line like
#
#     @each GENERIC ranks 0-7 [only TYPE...]
#
# to the end of its procedure. GENERIC is public if it starts with armci_. These are replaced:
#
#     @NAME@     the procedure's name       @SHAPE@   (:,:)
#     @TYPE@     real(c_double)             @BOUNDS@  (lb(1):ub(1), lb(2):ub(2))
#     @ELEMENT@  ARMCI_ACC_DBL              @FIRST@   (lb(1), lb(2))
#     @RANK@     2                          @SECOND@  the same, with 1 added in dimension @DIM@
#
# @CONTIGUOUS@ is that attribute, or nothing for a scalar. A line that has @DIM@ is repeated for
# each dimension.

BEGIN {
    add_type("INT", "integer(c_int32_t)")
    add_type("LNG", "integer(c_int64_t)")
    add_type("FLT", "real(c_float)")
    add_type("DBL", "real(c_double)")
    add_type("CPL", "complex(c_float_complex)")
    add_type("DCP", "complex(c_double_complex)")
}

function add_type(element, type) {
    elements[++types] = element
    fortran[element] = type
}

function replaced(text, word, replacement) {
    gsub("@" word "@", replacement, text)
    return text
}

# The pattern once for each dimension, whose number stands for #. Nothing for a scalar.
function subscripts(pattern, rank, stepped,    list, item, dim) {
    for (dim = 1; dim <= rank; dim++) {
        item = pattern (dim == stepped ? " + 1" : "")
        gsub(/#/, dim, item)
        list = list (dim > 1 ? ", " : "") item
    }
    return rank > 0 ? "(" list ")" : ""
}

function expanded(line, rank,    dim, text) {
    if (line !~ /@DIM@/)
        return line "\n"
    for (dim = 1; dim <= rank; dim++)
        text = text replaced(replaced(line, "DIM", dim), "SECOND", subscripts("lb(#)", rank, dim)) "\n"
    return text
}

function instantiate(element, rank,    specific, text, i) {
    specific = generic "_" templates "_" tolower(element) rank
    for (i = 1; i <= lines; i++)
        text = text expanded(template[i], rank)
    text = replaced(replaced(text, "NAME", specific), "RANK", rank)
    text = replaced(replaced(text, "TYPE", fortran[element]), "ELEMENT", "ARMCI_ACC_" element)
    text = replaced(text, "SHAPE", subscripts(":", rank))
    text = replaced(text, "CONTIGUOUS", rank > 0 ? "contiguous, " : "")
    text = replaced(text, "BOUNDS", subscripts("lb(#):ub(#)", rank))
    procedures[++procedure_count] = replaced(text, "FIRST", subscripts("lb(#)", rank))
    print "    module procedure " specific
}

function finish(    t, rank) {
    if (generic ~ /^armci_/ && !is_public[generic]++)
        print "public :: " generic
    print "interface " generic
    for (t = 1; t <= types; t++)
        for (rank = ranks[1]; rank <= ranks[2] && (only == "" || index(only, elements[t])); rank++)
            instantiate(elements[t], rank)
    print "end interface"
    generic = ""
}

$1 == "@each" {
    generic = $2
    split($4, ranks, /-/)
    only = $5 == "only" ? substr($0, index($0, " only ")) : ""
    lines = 0
    templates++
    next
}
generic != "" { template[++lines] = $0 }
/^end / { finish() }

END {
    print "contains"
    for (i = 1; i <= procedure_count; i++)
        print procedures[i]
}
