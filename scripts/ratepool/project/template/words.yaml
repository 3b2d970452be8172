  # event_is: bad  # or good, so that the report can say which way is better
  # labels: {events: deaths}  # the report's word for what is counted
