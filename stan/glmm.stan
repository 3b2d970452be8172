// A generalised linear mixed model, with the posterior that brms gives it. Every analysis of groups is
// this program with other data. The two worked ones, at today's default priors, are
//
//   brm(bikes | trials(total) ~ (1 | block_id) + street_type * bike_route, family = binomial())
//
//   brm(bf(control | trials(n_control) ~ (1 | p | study)) + bf(treated | trials(n_treated) ~ (1 | p | study))
//       + set_rescor(FALSE), family = binomial())
//
// and others are such as
//
//   brm(y | rate(days) ~ x + (1 + x | ward), family = negbinomial())
//   brm(estimate | se(error) ~ dose + (1 | study))
//   brm(y | trials(n) ~ 0 + study + treatment + (1 | study:arm), family = binomial())
//
// The last is a network, whose treatments and arms' effects are centred within each study.
//
// The sampler moves in coordinates z that a pilot fit makes nearly standard normal. They change the speed
// and nothing else. docs/models.md derives them.
functions {
  #include include/priors.stan
  #include include/families.stan
  #include include/effects.stan
}
data {
  #include include/data.stan
  #include include/effects_data.stan
}
parameters {
  vector[S + C + A] z_hyper;
  vector[P] z_b;
  vector[D] z_r;
}
transformed parameters {
  vector[P] b; // coefficients
  vector[S] sd; // of the group effects
  vector[C] cor; // their correlations; with three effects or more, partial ones
  matrix[K, T] L; // from sd and cor: the Cholesky factor of each grouping's covariance
  vector[A] shape; // shape or phi, if the family has one
  vector[W * G] r; // group effects
  {
    #include include/coordinates.stan
    #include include/effects_coordinates.stan
  }
}
model {
  vector[N] mu = offsets + X * b;
  if (G > 0 && N > 0) {
    mu += csr_matrix_times_vector(N, W * G, Z_w, Z_v, Z_u, r); // Z * r
  }

  b ~ prior(b_prior);
  if (G > 0) {
    sd ~ prior(sd_prior);
    r ~ group_normal(L, in_grouping, groups, W);
  }
  if (C > 0) {
    cor ~ lkj_partial(lkj_shape);
  }
  if (A > 0) {
    shape ~ prior(shape_prior);
  }

  if (family == 1) {
    Y ~ binomial_logit_real(trials, mu, anchor);
  } else if (family == 2) {
    Y ~ poisson_log_real(trials, mu, anchor);
  } else if (family == 3) {
    Y ~ beta_binomial_logit_real(trials, mu, shape[1]);
  } else if (family == 4) {
    Y ~ neg_binomial_2_log_real(trials, mu, shape[1], shape_scale, distinct);
  } else if (family == 5) {
    Y ~ normal_precision(trials, mu);
  } else {
    pieces ~ two_arms(mu, N);
  }
}
