  # interval: 0.95  # the probability inside each interval
  # missing: drop  # leave out rows that lack a value, and list them in the report
