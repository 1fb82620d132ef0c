# Fits of format 1, as version 0.1.0 saved them. Only this file and R/migrate-<family>.R know that
# layout. A family whose layout has changed gives a method of migrate_layout().

# Fits within a fit, such as a proposal or a discriminator, are brought up to date first.
migrate_fit <- function(fit) {
  if (fit$format == 1) {
    inner <- vapply(fit, is_fit, NA)
    fit[inner] <- lapply(fit[inner], check_fit)
    fit$digests <- NULL
    fit <- migrate_layout(fit)
  }
  fit$format <- format_version
  fit
}

# From a fit with the fields of format 1, the same model in today's. The class may change. This runs
# at each call on an old fit, so it must be quick, and must leave R's random stream alone.
migrate_layout <- function(fit) UseMethod("migrate_layout")

#' @export
migrate_layout.default <- function(fit) {
  fit
}
