# The scores that a discriminator gives two samples, as histograms.

score_histogram <- function(log_ratios) {
  tabulate(findInterval(log_ratios, stats::qlogis(0:24 / 25)), 25) / length(log_ratios)
}

draw_histograms <- function(shares, breaks = 0:nrow(shares) / nrow(shares)) {
  for (role in colnames(shares)) {
    graphics::polygon(
      rep(breaks, each = 2), c(0, rep(shares[, role], each = 2), 0),
      col = colour(role, 0.3), border = colour(role)
    )
  }
}

plot_scores <- function(shares, ...) {
  open_panel(
    c(0, 1), c(0, 1.2 * max(shares)),
    list(main = "Held-out scores", xlab = "Probability of being real", ylab = "Share of rows"), ...
  )
  draw_histograms(shares)
  roles <- colnames(shares)
  graphics::legend(
    "top", roles,
    fill = colour(roles, 0.3), border = colour(roles), bty = "n", horiz = TRUE
  )
}
