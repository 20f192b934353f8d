# Prints a Markdown page's C program number n or, with part=output, what the page says it prints.
/^```/ {
    block = $0
    if (block == "```c")
        programs++
    next
}
programs != n { next }
part != "output" && block == "```c" { print }
part == "output" && block == "```console" && !/^\$ / { print }
