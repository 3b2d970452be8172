// The log likelihood with each group's effect integrated out by adaptive Gauss-Hermite quadrature.

// For groups of one row. The nodes never move, so the likelihood there is data and only the normal changes.
real over_fixed_nodes(vector mu, real sd, data vector copies, data array[] vector node,
                      data array[] vector log_mass) {
  vector[rows(mu)] total = zeros_vector(rows(mu));
  for (q in 1 : size(node)) {
    total += exp(-0.5 / square(sd) * square(node[q] - mu) + log_mass[q]);
  }
  return dot_product(copies, log(total)) - sum(copies) * log(sd);
}

// Each group's weighted sum of its rows, and each row's value of its group.
vector by_group(vector x, data vector weight, data array[] int every_row, data array[] int first_row) {
  int J = size(first_row) - 1;
  if (J == rows(x)) {
    return weight .* x;
  }
  return csr_matrix_times_vector(J, rows(x), weight, every_row, first_row, x);
}
vector by_row(vector x, data array[] int group, data int J) {
  if (J == size(group)) {
    return x;
  }
  return x[group];
}

// For any rows. The nodes follow the coefficients and the SD.
real over_moving_nodes_lpdf(data vector y, data int family, data vector trials, vector mu, real sd,
                            data array[] int group, data array[] int first_row, data vector copies,
                            data vector node, data vector log_weight, data vector weight, vector pull) {
  int N = rows(y);
  int J = rows(copies);
  array[N] int every_row = linspaced_int_array(N, 1, N);
  vector[J] sigma = rep_vector(sd, J);
  // Each effect over its SD is nearly normal, with this centre and width.
  vector[J] precision = 1 + square(sigma) .* weight;
  vector[J] centre = sigma .* pull ./ precision;
  vector[J] width = inv(sqrt(precision));

  // The integrand at the centre.
  vector[N] eta = mu + by_row(sigma .* centre, group, J);
  vector[N] odds = exp(eta);
  vector[J] level = by_group(normaliser(family, odds, N), trials, every_row, first_row);
  real lp = dot_product(copies[group] .* y, eta) - dot_product(copies, level + 0.5 * square(centre));

  // Its values at each pair of nodes, relative to that.
  vector[J] stride = sigma .* width;
  vector[J] linear = by_group(y, ones_vector(N), every_row, first_row) .* stride - centre .* width;
  vector[J] quadratic = square(width);
  vector[J] total = ones_vector(J);
  for (q in 1 : rows(node)) {
    vector[J] even = log_weight[q] + level - 0.5 * square(node[q]) * quadratic;
    vector[J] odd = node[q] * linear;
    vector[N] ratio = by_row(exp(node[q] * stride), group, J);
    total += exp(even + odd - by_group(normaliser(family, odds .* ratio, N), trials, every_row, first_row))
             + exp(even - odd - by_group(normaliser(family, odds ./ ratio, N), trials, every_row, first_row));
  }
  return lp + dot_product(copies, log(total .* width));
}
