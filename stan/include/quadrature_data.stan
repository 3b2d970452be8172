// The rows are sorted by group. Of groups with the very same rows, one stands for all.
int<lower=0> J;
array[N] int<lower=1, upper=J> group;
array[J + 1] int first_row;
vector[J] copies;

// For moving nodes: the positive half of a rule for the standard normal, whose log weights are relative to that
// at zero and include node^2 / 2; and from the pilot, each group's likelihood as a normal.
int<lower=0> Q;
vector[Q] node;
vector[Q] log_weight;
vector[J] weight;
vector[J] pull;
matrix[J, P] shift;

// For fixed nodes: each group's values of mu + r, and the log of their weight times their likelihood.
int<lower=0> n_table;
array[n_table] vector[N] table_node;
array[n_table] vector[N] table_log_mass;

// Or no rows, and a polynomial fitted to the log likelihood that the quadrature gives.
int<lower=0> degree;
int<lower=0> n_terms;
array[degree, n_terms] int factors;
vector[n_terms] term_weights;
real reach;
vector[P + 2] u_offset;
matrix[P + 2, P] u_by_b;
matrix[P + 2, S] u_by_spread;
