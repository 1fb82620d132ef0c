#' Limits on sizes
#'
#' Input past a limit is refused with an error of class `discern_error`, before anything large is
#' allocated. Below the limits, memory grows in proportion to the data.
#'
#' | Where | What | Limit |
#' |---|---|---|
#' | Any table, or result of `simulate()` | Cells | 2^31 - 1 |
#' | | Columns | 10,000 |
#' | | Distinct labels in a column; a comparison pools the rarest | 10,000 |
#' | [gaussian_mixture()] | Components | 1,000,000 |
#' | [fit_mixture()] | Components; columns | 1,000; 1,000 |
#' | [fit_kde()] | Columns, for a full bandwidth matrix | 100 |
#' | | Columns, for the `"plugin"` rule | 10 |
#' | | Columns with a period | 4 |
#' | | Columns with bounds, for compact or correlated kernels | 8 |
#' | [discern()], [fit_discriminator()] | Cells of both samples together | 2^31 - 1 |
#' | [fit_classifier_density()] | Columns | 1,000 |
#' | [fit_gan()] | Columns; numeric columns and levels in all | 1,000; 4,000 |
#' | | Hidden layers; units in a layer | 16; 4,096 |
#' | | Weights; units times `batch_size` | 20,000,000 each |
#' | | `batch_size` | 65,536 |
#' | [audit()] | Columns | 1,000 |
#' | [mixture_gan()] | Numbers in the recorded paths | 100,000,000 |
#' | | `unroll` | 10,000 |
#'
#' @section Saved fits:
#' A fit is a plain list with a format version. One saved by a released version of the package opens
#' in every later version, with the same predictions; its draws follow the same distribution, but
#' may differ for a given seed. A fit from a newer format is an error. You can add elements to a
#' fit. Changes to those that it came with are refused only where they leave it unreadable.
#' @name discern_limits
NULL

limits <- list(
  audit_columns = 1000,
  bounded_columns = 8,
  cells = 2^31 - 1,
  columns = 10000,
  components = 1e6,
  density_columns = 1000,
  fitted_components = 1000,
  full_bandwidth_columns = 100,
  gan_batch = 65536,
  gan_columns = 1000,
  gan_depth = 16,
  gan_layer = 4096,
  gan_weights = 2e7,
  gan_width = 4000,
  mixture_columns = 1000,
  path_cells = 1e8,
  periodic_columns = 4,
  plugin_columns = 10,
  unroll = 10000,
  levels = 10000
)

# `what` names the thing counted, as in "`x` has" + 20,000 + "columns".
check_limit <- function(size, limit, subject, what, advice = NULL) {
  if (size > limit) {
    abort(
      subject, " ", format_count(size), " ", what, "; the limit is ", format_count(limit), ".",
      if (!is.null(advice)) " ", advice
    )
  }
}
