# Messages are pasted, never interpolated, so users' text cannot be read as markup.
abort <- function(...) {
  stop(errorCondition(paste0(...), class = "discern_error", call = NULL))
}

warn <- function(...) {
  warning(warningCondition(paste0(...), class = "discern_warning"))
}

inform <- function(...) {
  note <- simpleMessage(paste0(..., "\n"))
  message(`class<-`(note, c("discern_message", class(note))))
}

abort_expected <- function(arg, expected, value) {
  abort(code(arg), " must be ", expected, ", not ", describe(value), ".")
}

code <- function(x) {
  paste0("`", x, "`")
}

# "a, b and c", cut short after `most` items.
enumerate <- function(items, last = "and", most = 6) {
  if (length(items) > most) {
    items <- c(items[seq_len(most - 1)], paste(length(items) - most + 1, "more"))
  }
  n <- length(items)
  if (n < 2) items else paste(paste(items[-n], collapse = ", "), last, items[n])
}

# "column `a`" or "columns `a` and `b`".
name_columns <- function(names) {
  paste(if (length(names) == 1) "column" else "columns", enumerate(code(names)))
}

# "1 row" or "2,000 rows".
count_of <- function(n, noun) {
  paste0(format_count(n), " ", noun, if (n != 1) "s")
}

# What came, in a few words.
describe <- function(x) {
  if (is.null(x)) {
    "NULL"
  } else if (is.function(x)) {
    "a function"
  } else if (is.matrix(x)) {
    paste("a", nrow(x), "x", ncol(x), mode(x), "matrix")
  } else if (is.object(x) || is.array(x) || !is.atomic(x)) {
    paste0("an object of class <", class(x)[1], ">")
  } else if (length(x) == 0 || length(x) > 4) {
    paste("a", mode(x), "vector of length", length(x))
  } else {
    shown <- if (is.character(x)) encodeString(x, quote = "\"") else as.character(x)
    if (length(x) == 1) paste(shown) else paste0("c(", paste(shown, collapse = ", "), ")")
  }
}
