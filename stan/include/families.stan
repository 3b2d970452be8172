// Stan's distributions of counts, up to a constant, for counts held as reals. These also vectorise better.

// stanc works out an argument again at each use. So one that is an expression must be used once, even by rows().

// With family 1, the binomial's normaliser for one trial, given the odds. Otherwise the Poisson's, given the rate.
vector normaliser(data int family, vector odds, data int N) {
  // With a plain 1, stanc would call log1p, which does not vectorise.
  if (family == 1) {
    return log(ones_vector(N) + odds);
  }
  return odds;
}

// Huge counts leave no digits for the changes that matter, so those are measured from an `anchor`.
real binomial_logit_real_lpdf(data vector y, data vector trials, vector mu, data vector anchor) {
  if (rows(anchor) > 0) {
    vector[rows(y)] change = mu - anchor;
    return dot_product(y, change) - dot_product(trials, log1p(inv_logit(anchor) .* expm1(change)));
  }
  return dot_product(y, mu) - dot_product(trials, normaliser(1, exp(mu), rows(y)));
}

real poisson_log_real_lpdf(data vector y, data vector exposure, vector mu, data vector anchor) {
  if (rows(anchor) > 0) {
    vector[rows(y)] change = mu - anchor;
    return dot_product(y, change) - dot_product(exposure .* exp(anchor), expm1(change));
  }
  return dot_product(y, mu) - dot_product(exposure, exp(mu));
}

// The sum of lgamma(y + a) - lgamma(a), up to a constant. Beyond a billion, Stirling's formula keeps the digits.
real log_rising(data vector y, vector a) {
  vector[rows(y)] capped = fmin(y, 1e9);
  real total = sum(lgamma(capped + a) - lgamma(a));
  if (max(y) > 1e9) {
    total += dot_product(a - 1, log((y + 0.5 * a) ./ (capped + 0.5 * a)));
  }
  return total;
}

real beta_binomial_logit_real_lpdf(data vector y, data vector trials, vector mu, real phi) {
  vector[rows(y)] a = phi * inv_logit(mu);
  vector[rows(y)] b = phi * inv_logit(-mu);
  return log_rising(y, a) + log_rising(trials - y, b) - log_rising(trials, rep_vector(phi, rows(y)));
}

// A row's 1 / shape. The floor changes its log density by about 1e-8, and keeps the digits of the gradient.
vector inverse_shape(real shape, data vector y, data vector scale) {
  return rep_vector(inv(shape), rows(y)) ./ scale + 1e-8 ./ (y + 1);
}

real neg_binomial_2_log_real_lpdf(data vector y, data vector exposure, vector mu, real shape, data vector scale,
                                  data array[] vector distinct) {
  vector[rows(y)] spread = inverse_shape(shape, y, scale);
  vector[rows(y)] mean_over_shape = exp(mu) .* exposure .* spread;
  // The gamma functions do not involve mu. As a beta function they keep their digits at any shape.
  vector[rows(distinct[1])] each = inv(inverse_shape(shape, distinct[1], distinct[2]));
  return -dot_product(distinct[3], lbeta(distinct[1] + 1, each) + log(distinct[1] + each))
         - dot_product(y, log1p(inv(mean_over_shape))) - sum(log1p(mean_over_shape) ./ spread);
}

real normal_precision_lpdf(data vector y, data vector precision, vector mu) {
  return -0.5 * dot_product(precision, square(y - mu));
}

// A study's two arms are binomial or Poisson, about baseline -/+ effect / 2, and baseline ~ normal(0, 10). With
// the baseline integrated out, the log likelihood of the effect is a fixed curve, given here as a cubic spline.
real two_arms_lpdf(data array[,,] real pieces, vector mu, data int N) {
  real lp = 0;
  for (j in 1 : N) {
    real effect = sum(mu[j : j]); // mu[j] would stop stanc from vectorising mu for any family
    int first = 1;
    int last = size(pieces);
    while (first < last) {
      int middle = (first + last + 1) %/% 2;
      if (effect < pieces[middle, j, 1]) {
        last = middle - 1;
      } else {
        first = middle;
      }
    }
    real gap = effect - pieces[first, j, 1];
    lp += fma(gap, fma(gap, fma(gap, pieces[first, j, 5], pieces[first, j, 4]), pieces[first, j, 3]),
              pieces[first, j, 2]);
  }
  return lp;
}
