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
  blocks <- nrow(tidy(proposal))
  paste("latent classes in", count_of(blocks, if (blocks > 1) "independent block" else "block"))
}

#' @export
tidy.discern_proposal <- function(x, ...) {
  check_intact(is.list(check_fit(x)$blocks) && all(vapply(x$blocks, is.list, NA)), "blocks")
  columns <- lapply(x$blocks, function(block) sort(c(block$numbers, block$labels)))
  data.frame(
    block = seq_along(columns),
    variables = vapply(columns, function(j) enumerate(x$schema$names[j], most = 8), ""),
    columns = lengths(columns),
    classes = vapply(x$blocks, function(b) sum(lengths(lapply(b$members, .subset2, "weights"))), 0L)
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
  knots <- unlist(lapply(object$blocks[[1]]$members, .subset2, "knots"))
  breaks <- c(breaks_from_draws(object), object$centre + object$scale * knots)
  list(breaks = sort(unique(breaks)), support = c(-Inf, Inf))
}
