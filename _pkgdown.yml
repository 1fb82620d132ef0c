template:
  bootstrap: 5

reference:
  - title: Estimate a density
    contents:
      [fit_kde, kde_methods, bandwidth, bandwidth_curve, fit_mixture, mixture_methods,
       fit_classifier_density]
  - title: Draw more rows
    contents: [fit_gan, gan_methods, gan_control, rules, audit]
  - title: Compare two samples
    contents:
      [discern, discern_methods, subgroups, fit_discriminator, weights.discern_fitted_discriminator,
       classifier, tv_distance, mutual_information, discern_estimate]
  - title: Given distributions
    contents: [gaussian_mixture, categorical, distribution, as_distribution]
  - title: Exact theory
    contents:
      [optimal_discriminator, interval_discriminator, gan_objective, plot_discriminator, mixture_gan]
  - title: Verbs that all fits share
    contents:
      [distribution_verbs, marginal, density_region, plot.discern_distribution, discriminator_verbs]
  - title: Settings and limits
    contents: [discern_info, discern_limits]

articles:
  - title: Using the package
    navbar: ~
    contents: [discern, workflows]
  - title: Theory
    navbar: Theory
    contents:
      [kernel-density, density-by-classification, total-variation, gans, optimal-discriminator]
