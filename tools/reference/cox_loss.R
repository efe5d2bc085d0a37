# R's log partial likelihood and its gradient in the risks, on tied, censored and weighted data.
# Rscript tools/reference/cox_loss.R > tests/cox_loss.json
library(survival)
set.seed(1)
case <- function(n, ties, weighted) {
  time <- sample(n %/% 4, n, replace = TRUE)
  event <- rbinom(n, 1, 0.65)
  risk <- round(rnorm(n, sd = 1.5), 3)
  weights <- if (weighted) sample(c(0.5, 1, 2, 3), n, replace = TRUE) else rep(1, n)
  fit <- coxph(Surv(time, event) ~ risk, weights = weights, ties = ties, init = 1, iter.max = 0)
  events <- sum(weights * event)
  list(time = time, event = event, risk = risk, weights = weights, ties = ties,
       loss = -fit$loglik[1] / events, gradient = unname(-weights * residuals(fit) / events))
}
cases <- list(case(12, "breslow", FALSE), case(12, "efron", FALSE), case(60, "breslow", TRUE),
              case(60, "efron", FALSE), case(60, "efron", TRUE))
cat(jsonlite::toJSON(cases, digits = 12, auto_unbox = TRUE), "\n", sep = "")
