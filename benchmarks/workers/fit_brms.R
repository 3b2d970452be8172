# Fits a case with brms and cmdstanr, with brms's default warm-up.
# description.py describes the case, and measure.py the exchange.

suppressPackageStartupMessages(library(brms))

models <- commandArgs(trailingOnly = TRUE)  # cmdstanr keeps each program here, under its code's hash
dir.create(models, showWarnings = FALSE)
options(cmdstanr_write_stan_file_dir = models, brms.backend = "cmdstanr")

case <- jsonlite::fromJSON("model.json")
data <- read.csv("data.csv")
parameters <- case$parameters
has_baselines <- !is.null(case$baseline)
is_risk_ratio <- case$family == "risk_ratio"

sum_of <- function(columns) paste(c(if (!"Intercept" %in% columns) 0, sub("Intercept", 1, columns)), collapse = " + ")
group_term <- function(groups, columns) {
  if (length(groups) == 1) return(sprintf("(%s | %s)", sum_of(columns), groups))
  sprintf("(1 | mm(%s, weights = cbind(%s), scale = FALSE))", toString(groups), toString(columns))
}
predictor <- paste(collapse = " + ", c(
  sum_of(with(parameters, column[class %in% c("Intercept", "b")])),
  unlist(Map(group_term, case$terms$groups, case$terms$columns)),
  if ("shift" %in% names(data)) "offset(shift)"
))
outcome <- if (!"n" %in% names(data)) "y" else switch(
  case$family,
  gaussian = sprintf("y | se(n, sigma = %s)", "sigma" %in% parameters$class),
  negbinomial = "y | rate(n)",
  "y | trials(n)"
)
formula <- if (has_baselines) {
  data$study <- factor(data$study)
  arm <- if (is_risk_ratio) "base + eta + asinh(exp(base) * sinh(eta))" else "base + eta"
  bf(paste(outcome, "~", arm), as.formula(paste("eta ~", predictor)), nl = TRUE, loop = is_risk_ratio) +
    lf(base ~ 0 + study, sparse = nlevels(data$study) > 50)
} else {
  bf(paste(outcome, "~", predictor))
}

priors <- with(parameters, set_prior(
  ifelse(family == "flat", "", prior),
  class = class,
  coef = ifelse(class %in% c("b", "sd"), column, ""),
  group = group,
  nlpar = if (has_baselines) "eta" else ""
))
priors <- priors[!duplicated(as.data.frame(priors)), ]  # a matrix's correlations have one between them
if (has_baselines) priors <- priors + set_prior(case$baseline$prior, nlpar = "base")

variables <- with(parameters, {
  shared <- class == "sd" & group == ""
  group[shared] <- paste0(c("mm", unlist(case$terms$groups)), collapse = "")
  column[shared] <- "Intercept"
  column <- paste0(if (has_baselines) "eta_", column)
  grouped <- ifelse(class %in% c("sd", "cor"), paste0(class, "_", group, "__", column), class)
  ifelse(class %in% c("Intercept", "b"), paste0("b_", column), grouped)
})

send <- function(name, ...) writeLines(jsonlite::toJSON(list(...), auto_unbox = TRUE), name)

spent <- system.time(compiled <- brm(
  formula, data, brmsfamily(if (is_risk_ratio) "binomial" else case$family), priors, chains = 0,
  normalize = FALSE, save_pars = save_pars(group = FALSE), stan_model_args = list(stanc_options = list("O1"))
))
send(
  "compiled.json",
  code = as.character(stancode(compiled)),
  compile_seconds = sum(spent[names(spent) != "elapsed"]),
  versions = sprintf(
    "brms %s, cmdstanr %s, CmdStan %s",
    packageVersion("brms"), packageVersion("cmdstanr"), cmdstanr::cmdstan_version()
  )
)

seeds <- file("stdin", "r")
while (length(seed <- readLines(seeds, n = 1))) {
  spent <- system.time(fit <- brm(
    fit = compiled, chains = case$run$chains, cores = case$run$cores, warmup = 1000, iter = 1000 + case$run$draws,
    seed = as.integer(seed), refresh = 0, silent = 2
  ))
  draws <- unclass(as_draws_matrix(fit, variable = variables))[, variables]
  write.table(draws, "draws.csv", sep = ",", row.names = FALSE, col.names = FALSE)
  rm(fit)
  gc()
  send("fitted.json", fit_seconds = spent[["elapsed"]])
}
