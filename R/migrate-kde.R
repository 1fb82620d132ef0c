# Format 1 kept the core's working beside the model, which is otherwise the same.
#' @export
migrate_layout.discern_kde <- function(fit) {
  fit[c("centre", "radius", "unmix", "log_peak", "index")] <- NULL
  fit$index <- index_kde(fit)
  fit
}
