// From z to the correlations, the family's parameter and the group effects.
vector[C] signed_cor;
if (C > 0) {
  vector[S] sign = signed_sd ./ sd;
  signed_cor = tanh(segment(hyper, S + 1, C));
  cor = signed_cor .* sign[correlated[1]] .* sign[correlated[2]];
  jacobian += sum(log(1 - square(signed_cor)));
}
if (A > 0) {
  // Its inverse is the extra spread, which passes through zero as an SD does.
  vector[A] log_shape = shape_offset - shape_power * log(abs(sinh(tail(hyper, 1))));
  shape = exp(log_shape);
  jacobian += sum(log_shape - log(abs(tanh(tail(hyper, 1)))));
}
if (G > 0) {
  vector[W * G] noise;
  if (D == W * G) {
    noise = z_r;
  } else {
    noise = z_r[sampled] .* is_sampled;
  }
  if (n_walled > 0) {
    // Such a baseline is steeply bounded on one side. On the other it has its prior's SD, which is about 9.
    vector[n_walled] bend = 0.2 - 1.1 * z_r[walled];
    noise[walled] = wall_side .* (0.4 + 0.4 * z_r[walled] - 8 * log1p_exp(bend));
    jacobian += sum(log(0.4 + 8.8 * inv_logit(bend)));
  }
  if (n_baselines > 0) {
    L = rep_matrix(sum(signed_sd), K, T);
    L[1 : 1, 1] = baseline_sd;
  } else {
    L = cholesky_factors(signed_sd, signed_cor, sd_of, cor_of); // The signs cancel in the covariance.
  }
  matrix[G, T] own_L = in_grouping * L;
  matrix[G, T] trusted_L = own_L;
  vector[A * G] trust; // The more extra spread, the less the counts say of an effect.
  if (A > 0) {
    trust = inflation_at_pilot ./ (1 + crowding * inv(shape));
    trusted_L = diag_pre_multiply(sqrt(trust), own_L);
  }
  matrix[G, T] F = precision_factors(trusted_L, root_weight, W);
  // A block depends only on those before it, so each pass settles one more.
  for (pass in 1 : blocks) {
    vector[W * G] left = pull;
    if (pass > blocks_before_b) {
      left -= pull_by_b * b;
    }
    if (pass > 1) {
      left -= csr_matrix_times_vector(W * G, W * G, shift_w, shift_v, shift_u, r);
    }
    if (A > 0) {
      left = left .* trust[group_of];
    }
    r = effects_given(left, noise, own_L, F, W);
    if (n_axes > 0) {
      r = csr_matrix_times_vector(W * G, W * G, axes_w, axes_v, axes_u, r);
    }
    if (pass == blocks_before_b) {
      b -= b_by_r * r;
    }
  }
  for (i in 1 : W) {
    jacobian += dot_product(groups, log(abs(col(L, at(i, i)))));
    jacobian += sum(log(col(F, at(i, i))));
  }
}
