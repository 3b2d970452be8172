// Small lower triangular matrices, a row for each grouping or group, with entry (i, j) in column at(i, j).
// stanc would not vectorise an array of them. Declaring or assigning a vector costs more than a short sum.
int at(int i, int j) {
  return (i * (i - 1)) %/% 2 + j;
}

// For each grouping, the Cholesky factor of the covariance of a group's effects.
matrix cholesky_factors(vector sd, vector cor, data array[,] int sd_of, data array[] matrix cor_of) {
  int W = size(sd_of);
  int K = size(sd_of[1]);
  matrix[K, at(W, W)] L;
  L[ : , 1] = sd[sd_of[1]];
  for (i in 2 : W) {
    vector[K] rest = sd[sd_of[i]];
    for (j in 1 : i - 1) {
      vector[K] partial = cor_of[at(i - 1, j)] * cor;
      L[ : , at(i, j)] = rest .* partial;
      rest = rest .* sqrt(1 - square(partial));
    }
    L[ : , at(i, i)] = rest;
  }
  return L;
}

// Each group's effects are multi_normal_cholesky(0, L), which for one effect is normal(0, sd).
real group_normal_lpdf(vector r, matrix L, data matrix in_grouping, data vector groups, data int W) {
  int G = rows(in_grouping);
  vector[G] own = head(r, G) .* (in_grouping * inv(col(L, 1)));
  real lp = -0.5 * dot_self(own) - dot_product(groups, log(abs(col(L, 1))));
  if (W > 1) {
    matrix[G, W - 1] earlier;
    for (i in 2 : W) {
      earlier[ : , i - 1] = own;
      own = segment(r, (i - 1) * G + 1, G) - (in_grouping * col(L, at(i, i - 1))) .* own;
      for (j in 1 : i - 2) {
        own -= (in_grouping * col(L, at(i, j))) .* col(earlier, j);
      }
      own = own .* (in_grouping * inv(col(L, at(i, i))));
      lp -= 0.5 * dot_self(own) + dot_product(groups, log(abs(col(L, at(i, i)))));
    }
  }
  return lp;
}

// The factor F of the precision of g, where the effects are L g: F'F = I + L'R'R L, with R the root weight.
// Its diagonal is stored inverted.
matrix precision_factors(matrix L, data matrix R, data int W) {
  matrix[rows(L), cols(L)] RL;
  matrix[rows(L), cols(L)] F;
  vector[rows(L)] own;
  for (back in 0 : W - 1) {
    int i = W - back;
    for (down in 0 : i - 1) {
      int j = i - down;
      own = col(R, at(i, j)) .* col(L, at(j, j));
      for (k in j + 1 : i) {
        own += col(R, at(i, k)) .* col(L, at(k, j));
      }
      if (i > 1) {
        RL[ : , at(i, j)] = own;
      }
      if (j == i) {
        own = square(own);
      } else {
        own = col(RL, at(i, i)) .* own;
      }
      for (k in i + 1 : W) {
        own += col(RL, at(k, i)) .* col(RL, at(k, j)) - col(F, at(k, i)) .* col(F, at(k, j));
      }
      if (j == i) {
        F[ : , at(i, i)] = inv(sqrt(1 + own));
      } else {
        F[ : , at(i, j)] = own .* col(F, at(i, i));
      }
    }
  }
  return F;
}

// The effects L g, with g its conditional mean plus F \ noise.
vector effects_given(vector pull, vector noise, matrix L, matrix F, data int W) {
  int G = rows(L);
  matrix[G, W - 1] later;
  matrix[G, max(W - 2, 0)] g;
  vector[G] first;
  for (back in 0 : W - 1) {
    int i = W - back;
    first = col(L, at(i, i)) .* segment(pull, (i - 1) * G + 1, G);
    for (k in i + 1 : W) {
      first += col(L, at(k, i)) .* segment(pull, (k - 1) * G + 1, G) - col(F, at(k, i)) .* col(later, k - 1);
    }
    first = first .* col(F, at(i, i));
    if (i > 1) {
      later[ : , i - 1] = first;
    }
  }
  first = (first + head(noise, G)) .* col(F, 1);
  if (W == 1) {
    return col(L, 1) .* first;
  }
  vector[W * G] r;
  r[1 : G] = col(L, 1) .* first;
  for (i in 2 : W) {
    vector[G] own = col(later, i - 1) + segment(noise, (i - 1) * G + 1, G) - col(F, at(i, 1)) .* first;
    vector[G] effect = col(L, at(i, 1)) .* first;
    for (j in 2 : i - 1) {
      own -= col(F, at(i, j)) .* col(g, j - 1);
      effect += col(L, at(i, j)) .* col(g, j - 1);
    }
    own = own .* col(F, at(i, i));
    r[(i - 1) * G + 1 : i * G] = effect + col(L, at(i, i)) .* own;
    if (i < W) {
      g[ : , i - 1] = own;
    }
  }
  return r;
}
