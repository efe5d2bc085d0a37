# Reference values for the metrics, from R's survival package, on tied and censored data.
# Rscript tools/reference/survival_metrics.R > tests/metrics/survival_reference.json
suppressPackageStartupMessages(library(survival))

case <- function(seed, patients, digits) {
  set.seed(seed)
  risk <- round(rnorm(patients), digits)
  death <- rexp(patients, exp(risk) / 10)
  censoring <- rexp(patients, 1 / 15)
  time <- round(pmin(death, censoring), digits)
  event <- as.integer(death <= censoring)
  stratum <- sample(3, patients, replace = TRUE)
  outcome <- Surv(time, event)
  times <- c(2, 5, 9)
  predicted <- exp(-outer(exp(risk), times / 10))
  # Just after each time, so that whoever is censored exactly then has handed on their weight.
  weights <- rttright(outcome ~ 1, times = times + 1e-5)
  alive <- outer(time, times, ">")
  outranks <- outer(risk, risk, ">") + outer(risk, risk, "==") / 2
  auc <- sapply(seq_along(times), function(at) {
    pairs <- outer(weights[, at] * !alive[, at], weights[, at] * alive[, at])
    sum(pairs * outranks) / sum(pairs)
  })
  model <- coxph(outcome ~ risk)
  list(
    time = time, event = event, risk = risk, stratum = stratum, times = times,
    harrell = concordance(outcome ~ risk, reverse = TRUE)$concordance,
    within = concordance(outcome ~ risk + strata(stratum), reverse = TRUE)$concordance,
    uno = concordance(outcome ~ risk, reverse = TRUE, timewt = "n/G2", ymax = 9)$concordance,
    kaplan_meier = summary(survfit(outcome ~ 1), times = times)$surv,
    median_follow_up = unname(quantile(survfit(Surv(time, 1 - event) ~ 1), 0.5)$quantile),
    brier = colSums(weights * (alive - predicted)^2) / colSums(weights),
    auc = auc,
    slope = unname(c(coef(model), confint(model))),
    log_rank = pchisq(survdiff(outcome ~ stratum)$chisq, 2, lower.tail = FALSE),
    proportional_hazards = cox.zph(model)$table["risk", "p"]
  )
}

p <- c(0.04, 0.001, 0.03, 0.6, 0.03)
cat(jsonlite::toJSON(
  list(cases = list(case(1, 60, 0), case(2, 150, 1), case(3, 120, 4)), p = p, holm = p.adjust(p, "holm")),
  auto_unbox = TRUE, digits = 12
), "\n", sep = "")
