# What the calendar says about a column of dates or times: columns that follow from its weekday or
# month, and days or hours on which it never falls. Each becomes a step function of the column, so
# drawing needs no calendar and no time zone.

# The `lookups` (see gan-lookups.R), and the `gaps` of times that never occur: for a `column`, the
# `breaks` at which they start and end, and the `share` of its range that they leave.
find_calendar_rules <- function(values, schema) {
  found <- list(lookups = list(), gaps = list())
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
    dates <- setdiff(which(schema$kinds == "date"), determined_columns(found$lookups))
    days <- if (schema$kinds[j] == "datetime") lookups_of_day(values, dates, j, calendar)
    found$lookups <- c(found$lookups, days)
    free <- setdiff(free, c(j, determined_columns(days)))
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
    if (!all(open)) {
      # The first and last ticks hold values, so the breaks come in pairs.
      breaks <- calendar$ticks[-1][diff(open) != 0]
      found$gaps <- c(found$gaps, list(list(column = j, breaks = breaks, share = mean(open))))
    }
  }
  found
}

# The `ticks` at which each hour starts, or each day for dates and long spans, from the first of `x`
# to the last; each tick's `day` and the `parts` of its date; and the `places` of `x` among them.
# NULL if even the days are too many.
new_calendar <- function(x, description) {
  if (all(is.na(x))) {
    return(NULL)
  }
  most_ticks <- 2e5
  is_date <- description$kind == "date"
  zone <- if (is_date) "UTC" else c(description$attributes$tzone, "")[1]
  seconds <- if (is_date) 86400 else 1
  ends <- range(x, na.rm = TRUE) * seconds
  if (diff(ends) > most_ticks * 86400 || any(abs(ends) > 1e11)) {
    return(NULL)
  }
  bounds <- as.POSIXlt(.POSIXct(floor(ends), zone))
  if (is_date || diff(ends) > most_ticks * 3600) {
    clock <- as.POSIXlt(seq(as.Date(bounds)[1], as.Date(bounds)[2], by = 1))
    ticks <- if (is_date) as.double(as.Date(clock)) else midnights(clock, zone)
  } else {
    ticks <- seq(floor(ends[1]) - bounds$sec[1] - 60 * bounds$min[1], ends[2], by = 3600)
    clock <- as.POSIXlt(.POSIXct(ticks, zone))
  }
  parts <- unclass(clock)[c("wday", "mday", "hour", "mon")]
  day <- as.Date(clock)
  parts$month_end <- as.POSIXlt(day + 1)$mday == 1
  parts$period <- 12 * clock$year + clock$mon
  places <- pmax(findInterval(x, ticks), 1L)
  list(ticks = ticks, day = as.double(day), parts = parts, places = places)
}

# Where a change of the clocks skips a midnight, some platforms give NA. That day is then put at the
# start of the next.
midnights <- function(days, zone) {
  days$isdst[] <- -1L
  days$gmtoff <- NULL
  starts <- as.double(as.POSIXct(days, tz = zone))
  rev(cummin(rev(replace(starts, is.na(starts), .Machine$double.xmax))))
}

# Lookups for those of the `dates` that are the day of the date-time `parent`.
lookups_of_day <- function(values, dates, parent, calendar) {
  day <- calendar$day[calendar$places]
  follows <- function(j) all(is.na(values[, j]) == is.na(day), values[, j] == day, na.rm = TRUE)
  starts <- c(TRUE, diff(calendar$day) != 0)
  lapply(
    Filter(follows, dates), new_lookup,
    parent, c(calendar$ticks[starts][-1], Inf), c(calendar$day[starts], NA)
  )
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

# A draw in a gap is drawn again while enough draws are left. Past that, as for monthly dates or
# many columns of working days, it is `moved` into the nearest stretch of times that do occur, on
# the column's `grid` and within its `range`. Columns that are `rebuilt` follow their parents there.
choose_moves <- function(gaps, margins, rebuilt) {
  shares <- vapply(gaps, function(gap) if (gap$column %in% rebuilt) 1 else gap$share, 0)
  widest <- order(-shares)
  Map(function(gap, moved) {
    margin <- margins[[gap$column]]
    c(
      gap[c("column", "breaks")],
      list(moved = moved, grid = grid_numbers(margin$grid), range = margin_range(margin))
    )
  }, gaps[widest], cumprod(shares[widest]) < 0.15)
}
