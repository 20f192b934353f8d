# Joins the parts into the module's one source file, and folds long lines. A part is some
# declarations and then, after a line that says "contains", procedures.

function print_folded(line,    cut, indent) {
    match(line, /^ */)
    indent = substr(line, 1, RLENGTH) "    "
    while (length(line) > 100 && match(substr(line, 1, 98), /^([^']|'[^']*')*, /)) {
        cut = RLENGTH
        print substr(line, 1, cut) "&"
        line = indent substr(line, cut + 1)
    }
    print line
}

FNR == 1 { in_procedures = 0 }
/^contains$/ { in_procedures = 1; next }
in_procedures { procedures[++procedure_lines] = $0; next }
{ declarations[++declaration_lines] = $0 }

END {
    print "! Longarm's Fortran 2008 module. This file is generated, and suits only the MPI that its"
    print "! Longarm was built for. Compile it with the program's own compiler and size of integer."
    print "module armci"
    print "use, intrinsic :: iso_c_binding"
    print "implicit none"
    print "private"
    for (i = 1; i <= declaration_lines; i++)
        print_folded(declarations[i])
    print "contains"
    for (i = 1; i <= procedure_lines; i++)
        print_folded(procedures[i])
    print "end module"
}
