# From Okabe and Ito's palette, which colour-blind readers can tell apart. Data and p are always
# `real`; draws, models and q are always `fake`.
colours <- c(real = "#0072B2", fake = "#D55E00", accent = "#009E73", neutral = "#666666")

colour <- function(role, alpha = 1) {
  grDevices::adjustcolor(colours[role], alpha.f = alpha)
}

# Sets the package's look, and any other par() settings, until the calling function returns.
# A plot of one panel leaves the layout and coordinates alone, so users can arrange and add to it.
local_par <- function(..., frame = parent.frame()) {
  settings <- utils::modifyList(
    list(mar = c(3.6, 3.9, 2.2, 1), mgp = c(2.5, 0.6, 0), tcl = -0.3, las = 1, bty = "l",
         font.main = 1, cex.main = 1.05, cex.axis = 0.85),
    list(...)
  )
  # Setting the layout resets the text size, so that is put back after it.
  changed <- names(settings)
  old <- graphics::par(unique(c(intersect("mfrow", changed), "cex", "mex", changed)))
  do.call(on.exit, list(as.call(list(graphics::par, old)), TRUE, FALSE), envir = frame)
  graphics::par(settings)
}

# Opens an empty panel. Arguments in `...`, the user's, replace those in `defaults`.
open_panel <- function(x, y, defaults, ...) {
  panel <- list(x = range(x[is.finite(x)]), y = range(y[is.finite(y)]), type = "n")
  do.call(graphics::plot, c(panel, utils::modifyList(defaults, list(...))), quote = TRUE)
}
