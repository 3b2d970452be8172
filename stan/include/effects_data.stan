// Each of G groups, over K groupings, has W effects. r holds every group's first, then every second, and so
// on. Those that a narrower grouping lacks are zero and add nothing to the density, which leaves D to sample.
int<lower=0> K;
int<lower=0> G;
int<lower=1> W;
int<lower=0> D;
array[W * G] int<lower=1, upper=D> sampled;
vector[W * G] is_sampled;
int<lower=1> T; // entries in a lower triangle of width W
matrix[G, K] in_grouping;
vector[K] groups;
array[W, K] int<lower=1, upper=max(S, 1)> sd_of;
int<lower=0, upper=1> n_baselines; // groupings of a network's baselines, which come first and have a known SD
vector[n_baselines] baseline_sd;
array[T - W] matrix[K, C] cor_of; // for each pair of effects, 1 at the place of its correlation in cor
int<lower=0> n_Z; // the effects' design matrix, in sparse rows
vector[n_Z] Z_w;
array[n_Z] int Z_v;
array[N + 1] int Z_u;

vector[C] lkj_shape;
int<lower=4> n_shape_prior;
array[n_shape_prior] vector[A] shape_prior;
int<lower=0> n_anchors;
vector[n_anchors] anchor; // each row's observed mu, where counts are huge
vector[N] shape_scale; // the exposure under rate(), and otherwise one
int<lower=0> n_distinct;
array[3] vector[n_distinct] distinct; // pairs of a count and its shape_scale, and how many rows have each
int<lower=0> n_pieces;
array[n_pieces, N, 5] real pieces; // of each row's spline: where it starts, and its four coefficients

// From the pilot fit.
real shape_offset;
real<lower=0> shape_power;
matrix[G, A] crowding; // a group's variance is inflated by 1 + crowding / shape
vector[G] inflation_at_pilot;
array[W * G] int group_of;
int<lower=0> n_walled; // baselines of studies with no events (side 1) or nothing else (side -1)
array[n_walled] int<lower=1, upper=G> walled;
vector[n_walled] wall_side;
// Blocks of groups, each with its axes, and with the likelihood along those as a normal.
int<lower=0> blocks;
int<lower=0, upper=blocks> blocks_before_b;
array[2, C] int<lower=1, upper=S> correlated; // the SDs on either side of each correlation
matrix[G, T] root_weight;
vector[W * G] pull;
matrix[W * G, P] pull_by_b;
matrix[P, W * G] b_by_r;
int<lower=0> n_axes;
vector[n_axes] axes_w;
array[n_axes] int axes_v;
array[W * G + 1] int axes_u;
int<lower=0> n_shift;
vector[n_shift] shift_w;
array[n_shift] int shift_v;
array[W * G + 1] int shift_u;
