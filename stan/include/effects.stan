// Small lower triangular matrices, one for each group: a row for each group, and column at(i, j) for entry (i, j).
// stanc would not vectorise an array of them.
int at(int i, int j) {
  return (i * (i - 1)) %/% 2 + j;
}

// The Cholesky factor L of the covariance of a group's W effects.
matrix cholesky_factors(vector sd, vector cor, data array[,] int sd_of, data array[] matrix cor_of) {
  int W = size(sd_of);
  int G = size(sd_of[1]);
  matrix[G, at(W, W)] L;
  for (i in 1 : W) {
    vector[G] rest = sd[sd_of[i]];
    for (j in 1 : i - 1) {
      vector[G] partial = cor_of[at(i - 1, j)] * cor;
      L[ : , at(i, j)] = rest .* partial;
      rest = rest .* sqrt(1 - square(partial));
    }
    L[ : , at(i, i)] = rest;
  }
  return L;
}

// Each group's effects are multi_normal_cholesky(0, L), which for one effect is normal(0, sd).
real group_normal_lpdf(vector r, vector sd, vector cor, data array[,] int sd_of, data array[] matrix cor_of) {
  int W = size(sd_of);
  int G = size(sd_of[1]);
  matrix[G, at(W, W)] L = cholesky_factors(sd, cor, sd_of, cor_of);
  matrix[G, W - 1] earlier;
  real lp = 0;
  for (i in 1 : W) {
    vector[G] own = segment(r, (i - 1) * G + 1, G);
    for (j in 1 : i - 1) {
      own -= col(L, at(i, j)) .* col(earlier, j);
    }
    own = own ./ col(L, at(i, i));
    lp -= 0.5 * dot_self(own) + sum(log(col(L, at(i, i))));
    if (i < W) {
      earlier[ : , i] = own;
    }
  }
  return lp;
}

// The factor F of the precision of g, where the effects are L g: F'F = I + L'R'R L, with R the root weight.
matrix precision_factors(matrix L, data matrix R, data int W) {
  matrix[rows(L), cols(L)] RL;
  matrix[rows(L), cols(L)] F;
  for (back in 0 : W - 1) {
    int i = W - back;
    for (j in 1 : i) {
      vector[rows(L)] entry = col(R, at(i, j)) .* col(L, at(j, j));
      for (k in j + 1 : i) {
        entry += col(R, at(i, k)) .* col(L, at(k, j));
      }
      RL[ : , at(i, j)] = entry;
    }
    for (down in 0 : i - 1) {
      int j = i - down;
      vector[rows(L)] entry = col(RL, at(i, i)) .* col(RL, at(i, j));
      for (k in i + 1 : W) {
        entry += col(RL, at(k, i)) .* col(RL, at(k, j)) - col(F, at(k, i)) .* col(F, at(k, j));
      }
      if (j == i) {
        F[ : , at(i, i)] = sqrt(1 + entry);
      } else {
        F[ : , at(i, j)] = entry ./ col(F, at(i, i));
      }
    }
  }
  return F;
}

// The effects L g, with g its conditional mean plus F \ noise.
vector effects_given(vector pull, vector noise, matrix L, matrix F, data int W) {
  int G = rows(L);
  matrix[G, W] g;
  matrix[G, W] r;
  for (back in 0 : W - 1) {
    int i = W - back;
    vector[G] rest = col(L, at(i, i)) .* segment(pull, (i - 1) * G + 1, G);
    for (k in i + 1 : W) {
      rest += col(L, at(k, i)) .* segment(pull, (k - 1) * G + 1, G) - col(F, at(k, i)) .* col(g, k);
    }
    g[ : , i] = rest ./ col(F, at(i, i));
  }
  for (i in 1 : W) {
    vector[G] rest = col(g, i) + segment(noise, (i - 1) * G + 1, G);
    for (j in 1 : i - 1) {
      rest -= col(F, at(i, j)) .* col(g, j);
    }
    g[ : , i] = rest ./ col(F, at(i, i));
    vector[G] effect = col(L, at(i, i)) .* col(g, i);
    for (j in 1 : i - 1) {
      effect += col(L, at(i, j)) .* col(g, j);
    }
    r[ : , i] = effect;
  }
  return to_vector(r);
}
