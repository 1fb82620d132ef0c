format_count <- function(n) {
  format(n, big.mark = ",", scientific = FALSE, trim = TRUE)
}

format_number <- function(x, digits = 3) {
  vapply(x, format, "", digits = digits, USE.NAMES = FALSE)
}

format_percent <- function(share) {
  paste0(format_number(100 * share, 2), "%")
}

# The one look of print(): a title, then a line for each element of a named character vector.
print_fields <- function(title, fields = character()) {
  force(fields)
  cat(title, "\n", sep = "")
  if (length(fields) > 0) {
    cat(paste0("  ", format(paste0(names(fields), ":")), " ", fields, "\n"), sep = "")
  }
}

# The one look of summary(): the fit as it prints, then its tidy() table.
new_summary <- function(object) {
  structure(
    list(object = object, glance = glance(object), tidy = tidy(object)),
    class = "discern_summary"
  )
}

#' @export
print.discern_summary <- function(x, ...) {
  print(x$object)
  cat("\n")
  print(utils::head(x$tidy, 20), digits = 4, row.names = FALSE)
  if (nrow(x$tidy) > 20) {
    cat("and ", count_of(nrow(x$tidy) - 20, "more row"), "; see tidy().\n", sep = "")
  }
  invisible(x)
}
