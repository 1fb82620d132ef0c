# Text as files leave it: in any encoding, and holding dates.

# Text in UTF-8, whatever its mark and the locale. Bytes that are valid UTF-8 are taken as such, and
# those that the locale cannot read either as Latin-1, which keeps distinct strings distinct.
as_utf8 <- function(text) {
  if (core_all_ascii(text)) {
    return(text)
  }
  marked <- Encoding(text) == "latin1"
  valid <- validUTF8(text) & !marked
  Encoding(text)[valid] <- "UTF-8"
  if (!all(valid)) {
    rest <- `Encoding<-`(text[!valid], "latin1")
    native <- iconv(`Encoding<-`(rest, "unknown"), "", "UTF-8")
    text[!valid] <- ifelse(marked[!valid] | is.na(native), enc2utf8(rest), native)
  }
  text
}

# match() by what the text says, and not by its bytes.
match_text <- function(text, table) {
  match(as_utf8(as.character(text)), as_utf8(as.character(table)))
}

# ISO 8601: a date, a time of day, or both with perhaps a zone.
iso_parts <- c("date", "separator", "hour", "minute", "second", "zone")
iso_pattern <- paste0(
  "^(?=.)(\\d{4}-\\d\\d-\\d\\d)?(?:((?<=\\d)[T ]|^)([01]\\d|2[0-4]):([0-5]\\d)",
  "(?::([0-5]\\d(?:\\.\\d+)?))?((?<=.{16})(?:Z| UTC|[+-]\\d\\d(?::?\\d\\d)?))?)?$"
)

is_iso <- function(text) {
  grepl(iso_pattern, text, perl = TRUE, useBytes = TRUE)
}

# With this many distinct dates, text is a column of dates even as a factor, or with a share of up
# to `most_strays` of other entries. With fewer, those are labels, such as the waves of a survey.
least_dates <- 20
most_strays <- 0.05

blank_strays <- function(text) {
  text <- as.character(text)
  replace(text, !is_iso(text) & nzchar(text), NA)
}

# The description of text that holds dates or times, as does any `other` text, or else NULL.
describe_dated_text <- function(column, other, name, arg) {
  first <- if (!has_value_labels(column)) as.character(utils::head(column, 100))
  if (is.null(first) || sum(is_iso(first)) < sum(nzchar(first) & !is.na(first)) / 2) {
    return(NULL)
  }
  text <- c(as.character(column), if (is_text(other)) as.character(other))
  clean <- blank_strays(text)
  strays <- text[is.na(clean) & !is.na(text)]
  few <- length(unique(clean)) < least_dates
  if (length(strays) > most_strays * length(text) || few && (is.factor(column) || length(strays))) {
    return(NULL)
  }
  iso <- read_iso_text(clean)
  if (!is.null(iso) && length(strays) > 0) {
    inform(
      "Column ", code(name), " of ", code(arg), " is read as ", kind_words[[iso$kind]], ", with ",
      count_of(length(strays), "other value"), ", such as ", describe(strays[1]), ", as NA."
    )
  }
  iso$format[c("strays", "factor")] <- list(length(strays) > 0, is.factor(column))
  if (!is.null(iso$kind)) describe_iso_text(iso)
}

# Reads ISO text. Returns NULL if some of it is anything else but NA or "", and otherwise
#   kind     "date", "datetime", or "duration" for times of day
#   seconds  what the clock shows, since 1970 or since midnight
#   offset   the seconds by which each is ahead of UTC, or NA if it names no zone
#   format   how to write more like it: the layout of its longest entry
read_iso_text <- function(text) {
  text <- as.character(text)
  first <- utils::head(text, 20)
  if (!all(is_iso(first) | is.na(first) | !nzchar(first))) {
    return(NULL)
  }
  distinct <- unique(text[!is.na(text) & nzchar(text)])
  if (length(distinct) == 0 || !all(is_iso(distinct))) {
    return(NULL)
  }
  found <- regexpr(iso_pattern, distinct, perl = TRUE)
  starts <- attr(found, "capture.start")
  parts <- substring(distinct, starts, starts + attr(found, "capture.length") - 1)
  parts <- matrix(parts, length(distinct), dimnames = list(NULL, iso_parts))
  dated <- nzchar(parts[, "date"])
  days <- if (any(dated)) as.double(as.Date(parts[, "date"], "%Y-%m-%d")) else 0
  if (anyNA(days)) {
    return(NULL)
  }
  number <- function(digits) as.double(paste0("0", digits))
  clock <- 3600 * number(parts[, "hour"]) + 60 * number(parts[, "minute"]) +
    number(parts[, "second"])
  zone <- gsub("\\D", "", parts[, "zone"])
  offset <- (3600 * number(substr(zone, 1, 2)) + 60 * number(substr(zone, 3, 4))) *
    ifelse(nzchar(parts[, "zone"]), 1 - 2 * startsWith(parts[, "zone"], "-"), NA)
  longest <- which.max(nchar(distinct))
  places <- match(text, distinct)
  list(
    kind = if (!dated[1]) "duration" else if (any(nzchar(parts[, "hour"]))) "datetime" else "date",
    seconds = (86400 * days + clock)[places], offset = offset[places],
    format = list(
      separator = parts[[longest, "separator"]], second_width = nchar(parts[[longest, "second"]]),
      zone = parts[[longest, "zone"]], offset = offset[[longest]],
      missing = if (sum(!nzchar(text)) > sum(is.na(text))) "" else NA_character_
    )
  )
}

# The description of a column of ISO text: that of the class that could hold it, and its `format`.
describe_iso_text <- function(iso) {
  hours <- iso$format$offset / 3600
  zone <- if (hours %in% c(-12:-1, 1:14)) sprintf("Etc/GMT%+d", -hours) else "UTC"
  attributes <- switch(iso$kind,
    date = list(class = "Date"),
    datetime = list(class = c("POSIXct", "POSIXt"), tzone = zone),
    duration = list(class = "difftime", units = "secs")
  )
  list(kind = iso$kind, type = "double", attributes = attributes, format = iso$format)
}

# The result of read_iso_text() in one of R's classes. Text that names no zone is a time in `zone`.
iso_column <- function(iso, zone) {
  if (iso$kind != "datetime") {
    return(if (iso$kind == "date") .Date(iso$seconds / 86400) else .difftime(iso$seconds, "secs"))
  }
  seconds <- iso$seconds - iso$offset
  local <- is.na(iso$offset)
  seconds[local] <- move_clock(.POSIXct(iso$seconds[local], "UTC"), zone)
  .POSIXct(seconds, zone)
}

# The moments at which clocks in `zone` show what the clocks of `times` do.
move_clock <- function(times, zone) {
  clock <- as.POSIXlt(times)
  clock$isdst[] <- -1L
  clock$gmtoff <- NULL
  as.double(as.POSIXct(clock, tz = zone))
}

write_iso_text <- function(values, description) {
  format <- description$format
  day_text <- function(days) {
    day <- as.POSIXlt(.Date(days))
    sprintf("%04d-%02d-%02d", day$year + 1900L, day$mon + 1L, day$mday)
  }
  if (description$kind == "date") {
    return(replace(day_text(round(values)), is.na(values), format$missing))
  }
  width <- format$second_width
  digits <- max(width - 3, 0)
  per_minute <- if (width == 0) 1 else 60 * 10^digits
  per_day <- 1440 * per_minute
  dated <- description$kind == "datetime"
  seconds <- values + if (is.na(format$offset)) 0 else format$offset
  days <- if (dated) floor(seconds / 86400) else 0
  ticks <- round((seconds - 86400 * days) / 60 * per_minute)
  ticks <- if (dated) ticks else pmin(pmax(ticks, 0), per_day - 1)
  minutes <- ticks %% per_day %/% per_minute
  text <- paste0(
    if (dated) day_text(days + ticks %/% per_day), format$separator,
    sprintf("%02.0f:%02.0f", minutes %/% 60, minutes %% 60),
    if (width > 0) sprintf(paste0(":%0", width, ".", digits, "f"), ticks %% per_minute / 10^digits),
    format$zone
  )
  replace(text[seq_along(values)], is.na(values), format$missing)
}
