  # event_is: bad  # or good, so that the report can say which way is better
  # labels: {outcome: death}  # the report's words for what the estimates are of
