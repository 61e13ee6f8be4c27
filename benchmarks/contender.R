# Time one R expression for peers.py, in a process of its own: FOLDER SECONDS PACKAGE.
library(jsonlite)
arguments <- commandArgs(TRUE)
if (arguments[3] %in% .packages(all.available = TRUE)) {
  suppressPackageStartupMessages(library(arguments[3], character.only = TRUE))
}
if (arguments[3] == "fixest") {
  setFixest_nthreads(0)  # all cores
  setFixest_notes(FALSE)
}
layout <- fromJSON(file.path(arguments[1], "layout.json"))

numbers <- file(file.path(arguments[1], "data.bin"), "rb")
d <- list2DF(sapply(layout$columns, function(name) {
  column <- readBin(numbers, "double", layout$rows)
  levels <- layout$levels[[name]]
  if (is.null(levels)) column else factor(levels[column + 1], levels)
}, simplify = FALSE))
close(numbers)
f <- as.formula(layout$formula)
job <- eval(parse(text = paste("function()", readLines(file.path(arguments[1], "expression"), warn = FALSE))))

megabytes <- function(field) {
  as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
}
invisible(gc())
cat("5", file = "/proc/self/clear_refs")  # resets the peak
before <- megabytes("VmRSS")
answer <- job()
memory <- megabytes("VmHWM") - before
times <- c()
budget <- as.numeric(arguments[2])
while (sum(times) < budget || (length(times) < 3 && sum(times) < 3 * budget)) {
  start <- as.numeric(Sys.time())
  job()
  times <- c(times, as.numeric(Sys.time()) - start)
}
cat(toJSON(list(seconds = unbox(median(times)), memory = unbox(memory), answer = unname(answer)), digits = NA))
