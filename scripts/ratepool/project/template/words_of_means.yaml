  # event_is: bad  # or good: what a higher value is, so that the report can say which way is better
  # labels: {outcome: length of stay, unit: days}  # the report's words for what is measured
