# Prints "PAGE manN/ALIAS" for each further name in the NAME sections of the manual pages it is given.
FNR == 1 {
    page = section = FILENAME
    sub(/.*\//, "", page)
    sub(/.*\./, ".", section)
}
/^\.SH/ {
    in_names = $2 == "NAME"
    next
}
in_names {
    in_names = !sub(/\\-.*/, "")
    gsub(/,/, "")
    for (i = 1; i <= NF; i++)
        if ($i section != page)
            print page, "man" substr(section, 2) "/" $i section
}
