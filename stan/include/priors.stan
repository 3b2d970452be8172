// A prior whose family is data, so that a change needs no compiling. `given` holds a Student t's degrees of
// freedom (1e30 for a normal), location and inverse scale (0 for flat), and an exponential's rate. For a gamma,
// a lognormal or an inverse gamma it goes on with the multiples of log(x), of -log(x)^2 and of -1 / x.
real prior_lpdf(vector x, data array[] vector given) {
  real lp = -0.5 * dot_product(given[1] + 1, log1p(square((x - given[2]) .* given[3]) ./ given[1]))
            - dot_product(given[4], x);
  if (size(given) > 4) {
    lp += dot_product(given[5] - given[6] .* log(x), log(x)) - dot_product(given[7], inv(x));
  }
  return lp;
}

// Under an LKJ prior the partial correlations are independent, each a symmetric beta.
real lkj_partial_lpdf(vector cor, data vector shape) {
  return dot_product(shape - 1, log(1 - square(cor)));
}
