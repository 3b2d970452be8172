// The log likelihood as a polynomial in u, which is nearly standard normal. Far out it falls as a normal does.
// The first entry of u is zero, and stands for the factor one.
real polynomial(vector u, data real reach, data array[,] int factors, data vector weights) {
  real beyond = fmax(dot_self(u), square(reach));
  vector[rows(u)] within = reach / sqrt(beyond) * u + one_hot_vector(rows(u), 1);
  vector[rows(weights)] terms = within[factors[1]];
  for (k in 2 : size(factors)) {
    terms = terms .* within[factors[k]];
  }
  return dot_product(weights, terms) - 0.5 * beyond;
}
