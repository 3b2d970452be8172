  # labels: {test: ultrasound, condition: thrombosis}  # the report's words
  # prevalence: 0.1  # among those you would test
