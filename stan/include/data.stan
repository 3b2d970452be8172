// What every program is given.
int<lower=1, upper=6> family; // binomial, poisson, beta_binomial, negbinomial, normal or contrasts
int<lower=0> N; // rows
vector[N] Y; // estimates, or counts, which may be beyond Stan's integers
vector[N] trials; // or exposure, or precision
vector[N] offsets;

int<lower=0> P; // coefficients
int<lower=0> S; // SDs
int<lower=0> C; // correlations
int<lower=0, upper=1> A; // parameters of the family
matrix[N, P] X; // centred, so that an intercept's prior holds at the column means
array[4] vector[P] b_prior;
int<lower=4> n_sd_prior;
array[n_sd_prior] vector[S] sd_prior;

// From the pilot fit.
vector<lower=0>[S] sd_unit;
vector[S + C + A] hyper_centre;
matrix[S + C + A, S + C + A] hyper_scale;
vector[P] b_centre;
matrix[P, P] b_scale;
