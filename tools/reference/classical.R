# Reference fits for the classical methods, on simulated patients. Needs survival, glmnet 5, mboost and jsonlite.
#   Rscript tools/reference/classical.R > tests/methods/classical.json
suppressPackageStartupMessages({
  library(survival)
  library(glmnet)
  library(mboost)
})
set.seed(1)

# Correlated standard scores, and whole-number times with many ties.
simulate <- function(patients, features) {
  x <- scale(matrix(rnorm(patients * features), patients) + 0.6 * rnorm(patients))
  x <- round(x[, ] * sqrt(patients / (patients - 1)), 3)
  death <- 20 * rweibull(patients, 1.5) * exp(-0.6 * drop(x[, 1:3] %*% c(1, -1, 0.6)))
  censoring <- runif(patients, 2, 45)
  list(x = x, time = ceiling(pmin(death, censoring)), event = death <= censoring)
}
outcome <- function(data) Surv(data$time, data$event)
narrow <- simulate(120, 6)
wide <- simulate(40, 50)

# The first `covariates` columns are not penalised. glmnet rescales the penalty factors to a mean of 1.
penalised <- function(data, alpha, penalties, covariates = 0) {
  factors <- as.numeric(seq_len(ncol(data$x)) > covariates)
  fit <- glmnet(data$x, outcome(data), family = "cox", alpha = alpha, lambda = penalties * mean(factors),
                penalty.factor = factors, standardize = FALSE, cox.ties = "breslow", control = list(thresh = 1e-14))
  list(l1_share = alpha, penalties = penalties, covariates = covariates, coefficients = t(as.matrix(fit$beta)))
}

fold <- rep_len(1:5, 120)
tuned <- function(alpha, penalties) {
  fit <- cv.glmnet(narrow$x, outcome(narrow), family = "cox", alpha = alpha, lambda = penalties, foldid = fold,
                   cox.ties = "breslow")
  list(penalties = penalties, fold = fold, best = fit$lambda.min)
}

parametric <- function(distribution) {
  fit <- survreg(outcome(narrow) ~ narrow$x, dist = distribution)
  times <- c(5, 15, 30)
  survival <- sapply(times, function(t) 1 - psurvreg(t, predict(fit, type = "lp")[1:5], fit$scale, distribution))
  list(coefficients = coef(fit)[-1], scale = fit$scale, times = times, survival = survival)
}

boosted <- function(data) {
  fit <- glmboost(data$x, outcome(data), family = Cindex(sigma = 0.1), center = TRUE,
                  control = boost_control(mstop = 100, nu = 0.1))
  drop(fitted(fit))
}

packages <- c("survival", "glmnet", "mboost")
cat(jsonlite::toJSON(auto_unbox = TRUE, digits = 7, list(
  versions = sapply(packages, function(name) as.character(packageVersion(name)), simplify = FALSE),
  narrow = narrow,
  wide = wide,
  coxph = coef(coxph(outcome(narrow) ~ narrow$x, ties = "breslow")),
  glmnet = list(
    lasso = penalised(wide, 1, c(0.3, 0.15, 0.08)),
    elastic_net = penalised(wide, 0.5, c(0.5, 0.2, 0.08)),
    ridge = penalised(wide, 0, c(10, 1, 0.2)),
    lasso_with_covariates = penalised(wide, 1, c(0.3, 0.15, 0.08), covariates = 2),
    ridge_with_covariates = penalised(wide, 0, c(10, 1, 0.2), covariates = 2)
  ),
  cv_glmnet = list(lasso_cox = tuned(1, 0.3 * 0.7^(0:19)), ridge_cox = tuned(0, 5 * 0.6^(0:19))),
  survreg = list(weibull = parametric("weibull"), logistic = parametric("logistic")),
  mboost = list(narrow = boosted(narrow), wide = boosted(wide))
)), "\n", sep = "")
