# Writes curves.json: R's design matrices for some rows, and for further rows under the same fit.
# Run it in this folder, with Rscript curves.R
library(splines)
data <- data.frame(
  x = c(18, 21.5, 25, 30, 30, 34.2, 41, 47, 50, 56.8, 63, 65, 72, 89),
  g = rep(c("a", "b"), 7)
)
new <- data.frame(x = c(5, 18.5, 30, 44.4, 89, 120), g = c("a", "b"))
terms <- c(
  "ns(x)", "ns(x, 2)", "ns(x, df = 3)", "splines::ns(x, 4)", "ns(log(x), 6)",
  "ns(x, knots = c(60, 30))", "ns(x, knots = c(40, 40, 60))", "ns(x, knots = quantile(x, c(0.1, 0.9)))",
  "ns(x, 3, Boundary.knots = c(25, 70))", "0 + ns(x, 4, intercept = TRUE)", "g * ns(x, 2)", "ns(x, 2):g",
  "poly(x, 1)", "poly(x, 2)", "poly(x + 2000, degree = 5)", "poly(x, 3, raw = TRUE)", "poly(x, 2) * g",
  "cut(x, c(-Inf, 30, 50, Inf))", "cut(x, c(0, 30, 65, 1500), right = FALSE)", "cut(x, seq(0, 120, by = 40))",
  "0 + cut(x, c(5, 50, 120), include.lowest = TRUE)", "0 + cut(x, c(5, 50, 120), right = FALSE, include.lowest = TRUE)",
  "cut(x, c(0, 30, 30.01, 41, Inf), right = FALSE)", "cut(x, c(0, 41.25, 1500), dig.lab = 4)",
  "g * cut(x, c(0, 40, Inf), labels = c(\"young\", \"old\"))",
  "pmin(x, 60) + pmax(x - 60, 0)", "pmax(20, pmin(x, 70), 25):g"
)
# R would cut further rows afresh here, so these are of the data alone.
refitted <- c("cut(x, 3)", "cut(x, quantile(x, 0:4/4), include.lowest = TRUE)")
lines <- sapply(c(terms, refitted), function(text) {
  frame <- model.frame(as.formula(paste("~", text)), data)
  design <- model.matrix(terms(frame), frame)
  further <- if (text %in% terms) model.matrix(terms(frame), new) else design[0, ]
  record <- list(names = colnames(design), rows = unname(signif(rbind(design, further), 10)))
  paste0(jsonlite::toJSON(text, auto_unbox = TRUE), ": ", jsonlite::toJSON(record, digits = NA))
})
given <- c(data = jsonlite::toJSON(as.list(data)), new = jsonlite::toJSON(as.list(new)))
cat(
  "{", paste0("\"", names(given), "\": ", given, ","), "\"designs\": {", paste(lines, collapse = ",\n"), "}}",
  file = "curves.json", sep = "\n"
)
