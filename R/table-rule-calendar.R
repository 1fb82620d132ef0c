# What the calendar and the clock say about a column: other columns that follow from its weekday or
# month, and values on which it never falls. Both are stored as functions of the number, so that
# drawing needs no calendar and no time zone.

# The calendar is followed by the hour up to this many hours, and past that by the day.
most_ticks <- 2e5

# Adds the look-ups, and notes the `stretches` of each column of times that has gaps.
find_calendar_lookups <- function(search) {
  times <- which(search$schema$kinds %in% c("date", "datetime") & !search$constant)
  for (j in times[order(-search$distinct[times])]) {
    x <- search$values[, j]
    # A sentinel such as 9999-12-31 is no part of the calendar.
    bulk <- stats::quantile(x[!x %in% search$codes[[j]]], c(0.01, 0.99), na.rm = TRUE, type = 1)
    x[x < bulk[1] - diff(bulk) | x > bulk[2] + diff(bulk) | x %in% search$codes[[j]]] <- NA
    calendar <- read_calendar(x, search$schema$columns[[j]])
    if (is.null(calendar) || j %in% written_columns(search$rules)) next
    sides <- lapply(calendar$parts, function(part) tick_side(j, calendar$ticks, part))
    search$days[j] <- list(sides$day)
    for (name in names(sides)) {
      search <- add_copies_of_part(search, sides[[name]], name)
    }
    sides <- sides[c("wday", "mon", "year", "hour", "mday", "month_end", "period")]
    rows <- search$values[search$screened, , drop = FALSE]
    ranks <- vapply(sides, function(side) rule_cells(rows, list(side)), integer(nrow(rows)))
    keys <- ncol(search$ranks) + seq_along(sides)
    before <- length(search$rules)
    search <- add_lookups(search, cbind(search$ranks, ranks), keys, keys, function(k) {
      sides[[k - ncol(search$ranks)]][c("column", "breaks", "classes")]
    })
    for (k in which(seq_along(search$rules) > before)) {
      search$rules[[k]]$part <- "calendar"
    }
    search$stretches[j] <- list(open_stretches(calendar, search$codes[[j]]))
  }
  search
}

# The `ticks` at which each hour starts, or each day for dates and long spans; the `parts` of each
# tick's date; and the `places` of `x` among them. The ticks run well past `x`, to a round day. NULL
# if even the days are too many.
read_calendar <- function(x, description) {
  is_date <- description$kind == "date"
  zone <- time_zone(description)
  ends <- range(x, na.rm = TRUE) / if (is_date) 1 else 86400
  if (diff(ends) > most_ticks || any(abs(ends) > 1e6)) {
    return(NULL)
  }
  unit <- 2^ceiling(log2(diff(ends) / 16 + 2))
  ends <- unit * (round(ends / unit) + c(-2, 2))
  if (is_date || diff(ends) > most_ticks / 24) {
    clock <- as.POSIXlt(.Date(seq(ends[1], ends[2])))
    ticks <- if (is_date) seq(ends[1], ends[2]) else day_starts(clock, zone)
  } else {
    start <- 86400 * ends[1]
    ticks <- seq(start - 60 * as.POSIXlt(.POSIXct(start, zone))$min, 86400 * ends[2], by = 3600)
    clock <- as.POSIXlt(.POSIXct(ticks, zone))
  }
  parts <- unclass(clock)[c("wday", "mday", "hour", "mon", "yday", "year")]
  parts$day <- as.double(as.Date(clock))
  parts$month_end <- as.POSIXlt(.Date(parts$day + 1))$mday == 1
  parts$period <- 12 * clock$year + clock$mon
  list(ticks = as.double(ticks), parts = parts, places = findInterval(x, ticks))
}

# Where a change of the clocks skips a midnight, some platforms give NA. That day is then put at the
# start of the next.
day_starts <- function(days, zone) {
  days$isdst[] <- -1L
  days$gmtoff <- NULL
  starts <- as.double(as.POSIXct(days, tz = zone))
  rev(cummin(rev(replace(starts, is.na(starts), .Machine$double.xmax))))
}

# The side whose classes are the `levels` of a part of the date. NA has none.
tick_side <- function(column, ticks, part) {
  levels <- sort(unique(part))
  starts <- which(c(TRUE, diff(part) != 0))
  classes <- c(0L, match(part[starts], levels), 0L, 0L)
  c(new_side(column, c(ticks[starts], ticks[length(ticks)]), classes), list(levels = levels))
}

# Numbers that are a part of the date, but for a constant. They are right on days that no row has.
add_copies_of_part <- function(search, side, name) {
  kinds <- if (name == "day") "date" else if (name != "month_end") "number"
  children <- which(search$schema$kinds %in% kinds & !search$constant)
  rule <- list(
    kind = "lookup", parents = side$column, part = "calendar", cells = seq_along(side$levels),
    sides = list(side[c("column", "breaks", "classes")]), values = as.double(side$levels)
  )
  some <- search$values[spaced_rows(nrow(search$values), 200), , drop = FALSE]
  part <- look_up(rule, some)
  for (j in children[sum(!is.na(part)) >= 10 && stats::var(part, na.rm = TRUE) > 0]) {
    offsets <- some[, j] - part
    offset <- stats::median(offsets, na.rm = TRUE)
    if (isTRUE(mean(offsets == offset, na.rm = TRUE) > 0.9) && can_define(search, j, side$column)) {
      shifted <- replace(rule, c("column", "values"), list(j, rule$values + offset))
      search <- add_rule(search, confirm_definition(shifted, search))
    }
  }
  search
}

# The `starts` and `widths` of the times on which a column does fall, its `codes` among them, or
# NULL if it has no gaps.
open_stretches <- function(calendar, codes) {
  ticks <- calendar$ticks
  places <- calendar$places[!is.na(calendar$places)]
  open <- rep(TRUE, length(ticks))
  spanned <- seq_along(ticks) >= min(places) & seq_along(ticks) <= max(places)
  for (part in calendar$parts[c("wday", "mday", "hour", "mon", "month_end")]) {
    levels <- unique(part[open & spanned])
    counts <- tabulate(match(part[places], levels), length(levels))
    # A few dirty rows, such as one Sunday, must not open their day.
    strays <- counts < min(3, max(counts) / 20) | counts < max(counts) / 200
    taken <- levels[counts > 0 & !(strays & sum(counts[strays]) <= dirty_rows(length(places)))]
    # The hours of a day share its weekday, so they are one piece of evidence.
    runs <- length(unique(cumsum(c(1, diff(part) != 0))[places]))
    evidence <- -runs * log(mean(part[open & spanned] %in% taken))
    if (evidence > least_rule_evidence + lchoose(length(levels), length(taken))) {
      open <- open & !part %in% setdiff(levels, taken)
    }
  }
  if (all(open)) {
    return(NULL)
  }
  edges <- diff(c(FALSE, open[-length(open)], FALSE))
  codes <- codes[codes < ticks[1] | codes > ticks[length(ticks)]]
  starts <- c(ticks[edges == 1], codes)
  widths <- c(ticks[edges == -1] - ticks[edges == 1], rep(ticks[2] - ticks[1], length(codes)))
  list(starts = sort(starts), widths = widths[order(starts)])
}

# The same for whole numbers that are written as HHMM, YYYYMM or YYYYMMDD.
digit_stretches <- function(x, profile) {
  x <- x[!is.na(x)]
  points <- if (profile$grid[["scale"]] == 1 && profile$grid[["step"]] <= 15) unique(x)
  if (length(points) < 30) {
    return(NULL)
  }
  fits <- function(within) sum(!within) <= dirty_rows(length(x))
  middle <- stats::median(x)
  stretches <- if (middle > 15000000 && middle < 25000000) {
    years <- pmin(pmax(stats::quantile(x, c(0.01, 0.99)) %/% 10000 + c(-10, 10), 1500), 2500)
    days <- seq(as.Date(paste0(years[1], "-01-01")), as.Date(paste0(years[2], "-12-31")), by = 1)
    list(starts = as.double(format(days, "%Y%m%d")), widths = 1)
  } else if (middle > 150000 && middle < 250000) {
    list(starts = 100 * 1500:2500 + 1, widths = 12)
  } else if (middle > 0 && middle <= 2400 && diff(range(points %/% 100)) >= 4) {
    list(starts = 100 * 0:24, widths = c(rep(60, 24), 1))
  }
  if (!is.null(stretches)) {
    stretches$widths <- rep_len(stretches$widths, length(stretches$starts))
    if (fits(within_stretches(stretches, x)) && length(unique(points %/% 100)) > 1) stretches
  }
}

# A rule of kind "gaps". If it is `closed`, a generator sees the column with its gaps closed up, so
# that no draw can fall in one. Otherwise such a draw breaks the rule.
new_gaps <- function(column, stretches, closed, profile) {
  c(list(kind = "gaps", parents = column, closed = closed, grid = profile$grid), stretches)
}

within_stretches <- function(stretches, x) {
  is.na(x) | x < c(-Inf, stretches$starts + stretches$widths)[findInterval(x, stretches$starts) + 1]
}

# A value in a gap goes to the start of the next stretch.
close_gaps <- function(rule, x) {
  piece <- pmax(findInterval(x, rule$starts), 1L)
  along <- x - rule$starts[piece]
  last <- piece == length(rule$starts)
  cumsum(c(0, rule$widths))[piece] + ifelse(last, along, pmin(along, rule$widths[piece]))
}

open_gaps <- function(rule, x) {
  offsets <- cumsum(c(0, rule$widths[-length(rule$widths)]))
  x + (rule$starts - offsets)[pmax(findInterval(x, offsets), 1L)]
}
