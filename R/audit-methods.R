# For each measure, its name in the print and what a failure means.
audit_words <- list(
  tv = c("TV distance", "can be told from real rows"),
  margins = c("Worst margin", "a column is off"),
  missing = c("Worst share of NA", "a column's NA are off"),
  rules = c("Rows that break rules", "impossible rows"),
  distinct = c("Distinct rows", "rows repeat"),
  coverage = c("Real rows covered", "some kinds of row are lacking"),
  overlap = c("Interval overlap", "a coefficient differs"),
  replayed = c("Rows replayed", "training rows are released"),
  rare_values = c("Rows with a rare value", "rare values are released"),
  copy_share = c("Copy share", "too near to the training rows"),
  membership_auc = c("Membership AUC", "shows who was in the data"),
  inference = c("Members' secrets", "shows members' secrets")
)

check_labels <- function(checks, which = 1) {
  vapply(audit_words[checks$measure], .subset2, "", which, USE.NAMES = FALSE)
}

#' @export
print.discern_audit <- function(x, ...) {
  x <- check_fit(x)
  checks <- x$checks
  sizes <- format_count(x$sizes)
  cat(
    "Audit of ", sizes[1], " synthetic rows, from ", sizes[2], " training rows",
    if (x$sizes[["test"]] > 0) paste0(", with ", sizes[3], " test rows"), "\n", sep = ""
  )
  figure <- function(value) ifelse(is.na(value), "", sprintf("%.3f", value))
  verdicts <- ifelse(checks$passed, "no fault found", paste("FAULT:", check_labels(checks, 2)))
  lines <- paste(
    format(c("", paste0("  ", check_labels(checks)))),
    format(c("synthetic", figure(checks$value)), justify = "right"),
    format(c("fresh", figure(checks$fresh)), justify = "right"),
    c("", replace(verdicts, is.na(verdicts), "needs `test`")), sep = "  "
  )
  heads <- paste0(sub("(.)", "\\U\\1", checks$aspect, perl = TRUE), "\n")
  writeLines(trimws(c(lines[1], paste0(ifelse(duplicated(heads), "", heads), lines[-1])), "right"))
  print_notes(audit_notes(x))
  invisible(x)
}

audit_notes <- function(x) {
  failed <- function(measure) isFALSE(x$checks$passed[x$checks$measure == measure])
  columns <- x$columns
  worst <- function(gaps) code(columns$variable[which.max(gaps)])
  c(
    if (failed("tv")) sprintf("The rows differ most where %s.", utils::head(x$subgroups$rule, 1)),
    if (failed("margins")) paste0("The column furthest off is ", worst(columns$distance), "."),
    if (failed("missing")) {
      paste0(
        "The share of NA is furthest off in ",
        worst(abs(columns$missing_train - columns$missing_synthetic)), "."
      )
    },
    if (failed("rules")) paste0("The rule most often broken is: ", x$rules$rule[1], "."),
    if (length(x$identifiers) > 0) {
      paste0("As identifiers, only replayed values count in ", name_columns(x$identifiers), ".")
    },
    if (x$sizes[["test"]] == 0) {
      paste(
        "Without `test`, nearness to the training rows cannot be judged, and the TV distance",
        "is from those rows, which flatters copies."
      )
    }
  )
}

#' @rdname audit
#' @export
tidy.discern_audit <- function(x, part = "checks", ...) {
  check_dots_empty(...)
  part <- check_choice(part, c("checks", "columns", "rules", "coefficients", "subgroups"))
  as.data.frame(check_fit(x)[[part]])
}

#' @rdname audit
#' @export
glance.discern_audit <- function(x, ...) {
  checks <- check_fit(x)$checks
  values <- checks$value[match(names(audit_words), checks$measure)]
  list2DF(c(
    list(nobs = x$sizes[["synthetic"]]), stats::setNames(as.list(values), names(audit_words)),
    list(failed = sum(!checks$passed, na.rm = TRUE))
  ))
}

#' @export
summary.discern_audit <- function(object, ...) {
  new_summary(check_fit(object))
}

#' @rdname audit
#' @export
plot.discern_audit <- function(x, ...) {
  x <- check_fit(x)
  terms <- utils::head(x$coefficients, 12)
  local_par(mfrow = c(1, 2 + !is.null(terms)), mar = c(3.6, 10.5, 3, 1), cex = 0.75)
  checks <- x$checks[!is.na(x$checks$value), ]
  labels <- paste0(check_labels(checks), ifelse(checks$passed, "", " *"))
  plot_beside_fresh(checks$value, checks$fresh, labels, "Checks", "Value (* is a fault)", c(0, 1))
  columns <- utils::head(x$columns[order(-x$columns$distance), ], 12)
  plot_beside_fresh(
    columns$distance, columns$fresh, columns$variable, "Columns", "Distance from training rows", 0
  )
  if (!is.null(terms)) {
    several <- length(unique(terms$model)) > 1
    labels <- paste0(if (several) paste0(number_groups(terms$model), ": "), terms$term)
    plot_beside_fresh(
      terms$overlap, terms$fresh, labels, "Coefficients", "Interval overlap", c(0, 1)
    )
  }
  invisible(x)
}

plot_beside_fresh <- function(values, fresh, labels, main, xlab, shown) {
  places <- rev(seq_along(values))
  defaults <- list(main = main, xlab = xlab, ylab = "", yaxt = "n")
  open_panel(c(values, fresh, shown), c(0.5, length(values) + 1.2), defaults)
  graphics::axis(2, places, substr(labels, 1, 25), tick = FALSE)
  graphics::abline(h = places, col = colour("neutral", 0.15))
  graphics::points(fresh, places, pch = 1, cex = 1.5, col = colour("real"))
  graphics::points(values, places, pch = 16, col = colour("fake"))
  keyed <- c(TRUE, !all(is.na(fresh)))
  graphics::legend(
    "top", c("synthetic", "fresh")[keyed], pch = c(16, 1), col = colour(c("fake", "real")),
    horiz = TRUE, bty = "n"
  )
}
