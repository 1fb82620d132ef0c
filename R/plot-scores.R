# The scores that a discriminator gives two samples, as histograms.

score_histogram <- function(log_ratios, weights = NULL) {
  share_by_bin(findInterval(log_ratios, stats::qlogis(0:24 / 25)), 25, weights)
}

# The share of the rows in each of the bins 1 to `count`.
share_by_bin <- function(bins, count, weights = NULL) {
  if (is.null(weights)) {
    return(tabulate(bins, count) / length(bins))
  }
  as.vector(tapply(weights, factor(bins, seq_len(count)), sum, default = 0)) / sum(weights)
}

draw_histograms <- function(shares, breaks = 0:nrow(shares) / nrow(shares)) {
  for (role in colnames(shares)) {
    graphics::polygon(
      rep(breaks, each = 2), c(0, rep(shares[, role], each = 2), 0),
      col = colour(role, 0.3), border = colour(role)
    )
  }
}

plot_scores <- function(shares, ..., samples = colnames(shares)) {
  label <- paste("Probability of being", samples[1])
  open_panel(
    c(0, 1), c(0, 1.2 * max(shares)),
    list(main = "Held-out scores", xlab = label, ylab = "Share of rows"), ...
  )
  draw_histograms(shares)
  roles <- colnames(shares)
  graphics::legend(
    "top", samples,
    fill = colour(roles, 0.3), border = colour(roles), bty = "n", horiz = TRUE
  )
}
