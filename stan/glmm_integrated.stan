// The model of glmm.stan for one random intercept with many levels, as in
//
//   brm(hits | trials(at_bats) ~ 1 + (1 | player), family = binomial())
//   brm(deaths | rate(years) ~ age + (1 | area), family = poisson())
//
// Each group's effect r ~ normal(0, sd) is integrated out of the likelihood, Y ~ binomial_logit(trials, mu + r)
// or Y ~ poisson_log(log(trials) + mu + r). That leaves the sampler the coefficients and the SD.
functions {
  #include include/priors.stan
  #include include/families.stan
  #include include/quadrature.stan
  #include include/polynomial.stan
}
data {
  #include include/data.stan
  #include include/quadrature_data.stan
}
parameters {
  vector[S + C + A] z_hyper;
  vector[P] z_b;
}
transformed parameters {
  vector[P] b; // coefficients
  vector[S] sd; // of the group effects
  {
    #include include/coordinates.stan
  }
}
model {
  vector[N] mu = offsets + X * b;

  b ~ prior(b_prior);
  sd ~ prior(sd_prior);

  if (degree > 0) {
    vector[P + 2] u = u_offset + u_by_b * b + u_by_spread * log1p(square(sd ./ sd_unit));
    target += polynomial(u, reach, factors, term_weights);
  } else if (size(table_node) > 0) {
    target += over_fixed_nodes(mu, sd[1], copies, table_node, table_log_mass);
  } else {
    Y ~ over_moving_nodes(family, trials, mu, sd[1], group, first_row, copies, node, log_weight, weight,
                          pull - shift * b);
  }
}
