// From z to the SDs and the coefficients. An SD carries a sign, which the model ignores, so that a chain passes
// smoothly through zero.
vector[S + C + A] hyper = hyper_centre + hyper_scale * z_hyper;
vector[S] signed_sd = sd_unit .* sinh(head(hyper, S));
sd = abs(signed_sd);
b = b_centre + b_scale * z_b;
jacobian += 0.5 * sum(log(square(signed_sd) + square(sd_unit)));
