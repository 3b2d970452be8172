# The three worked analyses. docs/config.md lists every setting.
seed: 1
analyses:
  - name: bicycles
    model: rates
    data: data/bicycles.csv
    formula: bikes | trials(total) ~ (1 | block_id) + street_type * bike_route
    factors: {street_type: [1, 2, 3]}
    priors:  # brms's defaults in 2018
      Intercept: student_t(3, 0, 10)
      sd: student_t(3, 0, 10)
    title: Bicycles in city traffic
    labels:
      events: bicycles
      trials: vehicles
      units: {block_id: block}
      columns: {street_type: street type, bike_route: bike route}
      levels:
        street_type: {1: residential, 2: fairly busy, 3: busy}
        bike_route: {0: no bike route, 1: bike route}
    panels: [street_type, bike_route]
    at: {street_type: 1, bike_route: 1}
    new_trials: 100
    unit_interval: 0.89

  - name: beta_blockers
    model: meta
    pooling: arms
    data: data/meta.asc
    study: study
    control: {events: control.deaths, total: control.total}
    treated: {events: treated.deaths, total: treated.total}
    title: Beta-blockers after a heart attack
    labels: {events: deaths, participants: patients, treated: beta-blocker}
    event_is: bad
    new_trial_size: 100
    fixed_risks: {control: 0.11, treated: 0.09}
    priors:  # brms's defaults in 2018
      Intercept: student_t(3, 0, 10)
      sd: student_t(3, 0, 10)

  - name: regression
    model: metropolis
    title: Fitting a line with Metropolis-Hastings
    data: data/regression.csv
    priors: {slope: "normal(3, 10)", intercept: "normal(15, 10)", error: "normal(10, 10)"}
    start: 1  # one value serves all three parameters
    step_size: 1
    steps: 50000
    burn_in: 5000
    runs:  # each changes some of the settings above
      - {name: short chain, steps: 100, burn_in: 10}
      - {name: long chain}
      - {name: large steps, step_size: 10}
      - {name: misleading prior, priors: {slope: "normal(10, 0.01)", intercept: "normal(1, 0.01)"}}
      - {name: uniform prior, priors: "uniform(-100, 100)", steps: 100000}
      - {name: uniform prior alone, priors: "uniform(-100, 100)", prior_only: true, steps: 150000}
      - {name: normal prior alone, prior_only: true, steps: 150000}
