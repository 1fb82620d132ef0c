# Sizes past these are refused before anything is allocated. `?discern_limits` lists them.
limits <- list(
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
