# Rscript glmnet.R PATIENTS.csv FOLDS.csv ALPHA
# PATIENTS has time, event and the features. FOLDS has a column per fold, with 1 for its test patients.
# Prints each fold's C-index, and the seconds spent in imputing, fitting and predicting.
suppressPackageStartupMessages({
  library(survival)
  library(glmnet)
})
arguments <- commandArgs(trailingOnly = TRUE)
patients <- as.matrix(read.csv(arguments[1]))
outcome <- Surv(pmax(patients[, "time"], 0.5), patients[, "event"])  # glmnet refuses time 0
settings <- list(family = "cox", alpha = as.numeric(arguments[3]), nfolds = 5)
# The default lasso path spends nearly all its time on penalties too weak to be chosen, so it is cut short.
if (settings$alpha > 0) settings$lambda.min.ratio <- 0.05
set.seed(0)

results <- sapply(read.csv(arguments[2]), function(flags) {
  test <- flags == 1
  seconds <- system.time({
    x <- patients[, -(1:2)]
    blank <- which(is.na(x), arr.ind = TRUE)
    x[blank] <- colMeans(x[!test, ], na.rm = TRUE)[blank[, "col"]]
    fit <- suppressWarnings(do.call(cv.glmnet, c(list(x[!test, ], outcome[!test]), settings)))
    risk <- drop(predict(fit, x[test, ], s = "lambda.min"))
  })[["elapsed"]]
  c(concordance(outcome[test] ~ risk, reverse = TRUE)$concordance, seconds)
})
cat(jsonlite::toJSON(list(c_index = results[1, ], seconds = results[2, ]), digits = NA), "\n")
