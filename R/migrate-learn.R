# Classifiers, discriminators and comparisons of format 1.

# `model` holds `members` and their `stack`; see predict_log_ratio().
migrate_classifier <- function(model) {
  model$members <- lapply(model$members, lapply, migrate_member)
  model
}

migrate_member <- function(model) {
  if (identical(model$kind, "trees")) {
    model$bag <- lapply(model$bag, `[`, c("intercept", "features", "trees"))
  } else if (!is.null(model$keys)) {
    model[c("kind", "evaluate")] <- list("function", hashed_log_ratio)
  }
  model
}

#' @export
migrate_layout.discern_fitted_discriminator <- function(fit) {
  fit$model <- migrate_classifier(fit$model)
  fit$copies <- NULL
  fit$names <- c("real", "fake")
  fit$effective_sizes <- fit$sizes
  fit
}

#' @export
migrate_layout.discern <- function(fit) {
  fit$hidden <- hidden_tv(
    fit$discriminator$sizes, dimension(fit$discriminator), attr(fit$conf.int, "conf.level")
  )
  fit
}

# A lookup of format 1 kept only a hash of each cell, from which its values cannot be had again.
hashed_log_ratio <- function(model, x, rows) {
  hash <- matrix(c(1, 0, 0, 0), length(rows), 4, byrow = TRUE)
  for (j in model$columns) {
    hash <- splitmix_words(carry_words(hash + double_words(x[rows, j])))
  }
  keys <- drop(cbind(hash[, 1] %/% 2^12, hash[, -1, drop = FALSE]) %*% 2^c(0, 4, 20, 36))
  model$log_ratios[match(keys, model$keys, length(model$log_ratios))]
}

# Below, a 64-bit word is a row of four 16-bit digits, the lowest first.

# The bits of each value, with all of them set for NA. A value within rounding error of a decimal of
# about 12 digits is that decimal.
double_words <- function(values) {
  decimals <- 11 - trunc(floor(log2(abs(values))) * 3 / 10)
  scaled <- values * 10^decimals
  near <- which(decimals %in% 0:22 & abs(round(scaled) - scaled) <= 2e-15 * abs(scaled))
  values[near] <- (round(scaled) / 10^decimals)[near]
  bytes <- matrix(as.double(writeBin(values + 0, raw(), endian = "little")), 2)
  words <- matrix(bytes[1, ] + 256 * bytes[2, ], ncol = 4, byrow = TRUE)
  words[is.na(values), ] <- 65535
  words
}

carry_words <- function(words) {
  for (k in 1:3) {
    words[, k + 1] <- words[, k + 1] + words[, k] %/% 65536
  }
  words %% 65536
}

# The finaliser of SplitMix64.
splitmix_words <- function(words) {
  # z xor (z >> by), for shifts of 17 to 31 bits.
  fold <- function(z, by) {
    low <- 2^(by - 16)
    digits <- cbind(z, 0, 0)
    z[] <- bitwXor(z, digits[, 2:5] %/% low + digits[, 3:6] %% low * (65536 / low))
    z
  }
  times <- function(z, digits) {
    products <- stats::toeplitz(digits)
    carry_words(z %*% (products * upper.tri(products, diag = TRUE)))
  }
  words <- times(fold(words, 30), c(0xe5b9, 0x1ce4, 0x476d, 0xbf58))
  fold(times(fold(words, 27), c(0x11eb, 0x1331, 0x49bb, 0x94d0)), 31)
}
