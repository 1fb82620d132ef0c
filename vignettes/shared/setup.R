# The look that all vignettes share. Each sources this file in its first, hidden chunk.
knitr::opts_chunk$set(
  collapse = TRUE, comment = "#>", error = FALSE,
  fig.width = 7, fig.height = 3.6, dpi = 96, out.width = "100%"
)
knitr::knit_hooks$set(look = function(before) {
  if (before) {
    par(mar = c(3.6, 3.9, 2.2, 1), mgp = c(2.5, 0.6, 0), tcl = -0.3, las = 1, bty = "l",
        font.main = 1, cex.main = 1.05, cex.axis = 0.85)
  }
})
knitr::opts_chunk$set(look = TRUE)
options(digits = 4, width = 90)
colours <- c(real = "#0072B2", fake = "#D55E00", accent = "#009E73", neutral = "#666666")
