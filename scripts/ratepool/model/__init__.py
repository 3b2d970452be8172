"""The one kind of model that every design builds: a family, fixed effects, group terms and priors."""
