#' @export
print.discern_proposal <- function(x, ...) {
  blocks <- tidy(x)
  joint <- blocks$variables[blocks$columns > 1]
  print_fields(paste("Proposal in", count_of(dimension(x), "dimension")), c(
    Model = describe_proposal(x),
    Dependent = if (length(joint) > 0) enumerate(paste0("(", joint, ")"))
  ))
  invisible(x)
}

describe_proposal <- function(proposal) {
  blocks <- length(proposal$blocks$sizes)
  trends <- length(proposal$trends$columns)
  paste0(
    "latent classes in ", count_of(blocks, if (blocks > 1) "independent block" else "block"),
    if (!is.null(proposal$rotation)) ", after a rotation",
    if (trends > 0) paste0(", after removing ", count_of(trends, "trend"))
  )
}

#' @export
tidy.discern_proposal <- function(x, ...) {
  x <- check_fit(x)
  blocks <- x$blocks
  by_block <- function(values, counts) unname(split(values, rep(seq_along(counts), counts)))
  columns <- lapply(by_block(blocks$columns, blocks$sizes), sort)
  data.frame(
    block = seq_along(columns),
    variables = vapply(columns, function(j) enumerate(x$schema$names[j], most = 8), ""),
    columns = lengths(columns),
    classes = vapply(by_block(blocks$class_counts, blocks$member_counts), sum, 0L)
  )
}

#' @export
glance.discern_proposal <- function(x, ...) {
  blocks <- tidy(x)
  data.frame(dimensions = dimension(x), blocks = nrow(blocks), classes = sum(blocks$classes))
}

#' @export
cdf.discern_proposal <- function(object, x) {
  numeric_cdf(object, x)
}

#' @export
inverse_cdf.discern_proposal <- function(object, probs) {
  numeric_quantiles(object, probs)
}

# The density jumps at the knots of its margins.
#' @export
landmarks.discern_proposal <- function(object) {
  breaks <- c(breaks_from_draws(object), object$centre + object$scale * object$blocks$knots)
  list(breaks = sort(unique(breaks)), support = c(-Inf, Inf))
}
