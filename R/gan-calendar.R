# What the calendar says about a column of dates or times: columns that follow from its weekday or
# month, and days or hours on which it never falls. Each becomes a step function of the column, so
# drawing needs no calendar and no time zone.

# The `lookups` (see gan-lookups.R), the `gaps` of times that never occur, and `snaps`, which move
# a date to the nearest that can occur where few can.
find_calendar_rules <- function(values, schema) {
  found <- list(lookups = list(), gaps = list(), snaps = list())
  times <- which(schema$kinds %in% c("date", "datetime"))
  if (length(times) == 0) {
    return(found)
  }
  keys <- replace(values, is.na(values), Inf)
  counts <- value_counts(keys)
  free <- which(lengths(counts) > 1 & (is_discrete(schema) | vapply(counts, recurs, TRUE)))
  for (j in times[order(-lengths(counts[times]))]) {
    calendar <- new_calendar(values[, j], schema$columns[[j]])
    if (is.null(calendar) || j %in% determined_columns(found$lookups)) next
    free <- setdiff(free, j)
    open <- rep(TRUE, length(calendar$ticks))
    for (name in names(calendar$parts)) {
      part <- calendar$parts[[name]]
      key <- replace(part[calendar$places], is.na(calendar$places), Inf)
      lookups <- lookups_on_key(key, keys, free[lengths(counts[free]) <= length(unique(key))])
      free <- setdiff(free, determined_columns(lookups))
      found$lookups <- c(found$lookups, lapply(lookups, along_calendar, j, calendar$ticks, part))
      if (length(lookups) > 0 || (name != "period" && avoids_some(calendar, part, open))) {
        open <- open & part %in% key
      }
    }
    if (mean(open) < 0.15 && schema$kinds[j] == "date") {
      found$snaps <- c(found$snaps, list(snap_to_ticks(j, calendar$ticks[open])))
    } else if (!all(open)) {
      # The first and last ticks hold values, so the breaks come in pairs.
      breaks <- calendar$ticks[-1][diff(open) != 0]
      found$gaps <- c(found$gaps, list(list(column = j, breaks = breaks)))
    }
  }
  found
}

# The `ticks` at which each day or hour starts, from the first of `x` to the last; the `parts` of
# each tick's date; and the `places` of `x` among them. NULL if the ticks would be too many.
new_calendar <- function(x, description) {
  if (all(is.na(x))) {
    return(NULL)
  }
  is_date <- description$kind == "date"
  zone <- if (is_date) "UTC" else c(description$attributes$tzone, "")[1]
  seconds <- if (is_date) 86400 else 1
  ends <- range(x, na.rm = TRUE) * seconds
  step <- if (is_date) 86400 else 3600
  if (diff(ends) > 2e5 * step || any(abs(ends) > 1e11)) {
    return(NULL)
  }
  first <- as.POSIXlt(.POSIXct(floor(ends[1]), zone))
  start <- floor(ends[1]) - first$sec - 60 * first$min - is_date * 3600 * first$hour
  ticks <- seq(start, ends[2], by = step)
  clock <- as.POSIXlt(.POSIXct(ticks, zone))
  parts <- unclass(clock)[c("wday", "mday", "hour", "mon")]
  parts$period <- 12 * clock$year + clock$mon
  ticks <- ticks / seconds
  list(ticks = ticks, parts = parts, places = findInterval(x, ticks))
}

lookups_on_key <- function(key, keys, children) {
  both <- cbind(keys[, children, drop = FALSE], key)
  parent <- ncol(both)
  follow <- which(follow_parent(both, parent, seq_along(children), Inf))
  lookups <- Filter(Negate(is.null), lapply(follow, fit_lookup, keys = both, parent = parent))
  lapply(lookups, function(lookup) replace(lookup, "column", children[lookup$column]))
}

# A lookup on a part of the date, as one on the date itself.
along_calendar <- function(lookup, parent, ticks, part) {
  # The last step is that of NA.
  steps <- findInterval(c(part, Inf), lookup$breaks) + 1
  changes <- diff(steps) != 0
  values <- lookup$values[steps[c(TRUE, changes)]]
  new_lookup(lookup$column, parent, c(ticks[-1], Inf)[changes], values)
}

# Whether too many ticks miss some values of the `part` for that to be chance.
avoids_some <- function(calendar, part, open) {
  seen <- which(tabulate(calendar$places, length(part)) > 0)
  taken <- unique(part[seen])
  # The hours of a day share its weekday, so they are one piece of evidence.
  stretches <- length(unique(cumsum(c(1, diff(part) != 0))[seen]))
  evidence <- -stretches * log(mean(part[open] %in% taken))
  evidence > 15 + lchoose(length(unique(part[open])), length(taken))
}

snap_to_ticks <- function(column, ticks) {
  middles <- ticks[-1] / 2 + ticks[-length(ticks)] / 2
  new_lookup(column, column, c(middles, Inf), c(ticks, NA), exact = FALSE)
}
