# Rewrites the list of objects in src/Makevars, since a portable makefile has no wildcards.
objects <- sub("cpp$", "o", sort(list.files("src", "[.]cpp$", recursive = TRUE), method = "radix"))
old <- readLines("src/Makevars")
before <- old[seq_len(grep("^OBJECTS =", old) - 1)]
after <- old[seq(grep("^all:", old), length(old))]
listed <- paste(c("OBJECTS =", objects), collapse = " \\\n\t")
writeLines(c(before, listed, "", after), "src/Makevars")
