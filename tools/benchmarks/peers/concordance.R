# The seconds that survival takes for one C-index, and its value. Argument: a CSV of time, event and risk.
suppressPackageStartupMessages(library(survival))
patients <- read.csv(commandArgs(trailingOnly = TRUE)[1], colClasses = "numeric")
outcome <- Surv(patients$time, patients$event)
# The bare routine, without the formula interface or a standard error, is R at its fastest.
measure <- function() concordancefit(outcome, patients$risk, reverse = TRUE, std.err = FALSE, timefix = FALSE)
value <- measure()$concordance
seconds <- median(replicate(3, system.time(measure())[["elapsed"]]))
cat(sprintf('{"seconds": %f, "value": %.12f}\n', seconds, value))
